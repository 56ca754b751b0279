// The writer's real rules and services with a fake clock. Scripts stand in for the runs and for the landing's worker.
import { execFileSync } from "node:child_process";
import { onTestFinished, vi } from "vitest";
import { writeMakingDirs } from "../../src/base/files";
import { taskDrafts } from "../../src/features/landing/outcomes";
import { queuedTasks } from "../../src/features/landing/planning";
import { messageById } from "../../src/features/mail/store";
import { Scheduler } from "../../src/features/schedules/scheduler";
import { TaskKeeper } from "../../src/features/tasks/keeper";
import { Backlog } from "../../src/features/wake/backlog";
import { Waker } from "../../src/features/wake/waker";
import { installFile } from "../../src/team/install";
import { rulesOf } from "./rules";
import { scratch } from "./team";

export const COMMIT = "a".repeat(40);
export const CREW = {
  dev: { roleName: "developer" },
  dev2: { roleName: "developer" },
  rev: { roleName: "reviewer" },
};

/** Does what the roles say. */
export function diligent({ tasks, step, agent }) {
  for (const { id, state, owner, review } of tasks) {
    if (state === "review" && review.reviewer === agent) step("approve", id, { commit: COMMIT });
    else if (["open", "claimed"].includes(state) && owner === agent) {
      step("claim", id);
      step("review", id, { commit: COMMIT });
    }
  }
}

/**
 * `script` plays a run when that ends, and may give fields of its exit. `minutes` says how long a run takes, and
 * `check` what comes of a task's check.
 */
export function night({
  agents = CREW,
  script = diligent,
  minutes = () => 1,
  check = () => "green",
  ...settings
} = {}) {
  vi.useFakeTimers({ toFake: ["performance", "setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const root = scratch();
  execFileSync("git", ["init", "-q", root], { env: { PATH: "/usr/bin:/bin" } });
  const listed = Object.entries(agents).map(([name, it]) => [name, { trust: "listed", ...it }]);
  const landing = { check: "true", sandbox: false };
  const t = rulesOf({ agents: Object.fromEntries(listed), landing, ...settings }, root);
  const { context, writer } = t;
  writeMakingDirs(
    installFile(context.team.paths),
    JSON.stringify({ node: process.execPath, env: { PATH: "/usr/bin:/bin" } }),
  );
  const show = (id) => t.ask("operator", "task-show", { id });
  const ends = new Map();
  const supervisor = {
    tend(_context, _setup, run) {
      const { id, agent } = run;
      if (!ends.has(id)) ends.set(id, context.now.getTime() + minutes(run) * 60_000);
      if (context.now < ends.get(id) && !run.stopping) return undefined;
      const mail = run.messages.map((it) => messageById(context.db, it));
      const tasks = [...new Set(mail.flatMap(({ task }) => task ?? []))].map(show);
      const step = (...args) => t.step(agent, ...args);
      const exit = run.stopping ? {} : script({ run, agent, mail, tasks, step });
      return { lastWords: `Last words of ${agent}`, tokens: 1000, turns: 1, requests: [], ...exit };
    },
  };
  const queue = {
    tick() {
      const [task] = queuedTasks(context);
      if (!task) return;
      const result = {
        commit: COMMIT,
        tree: COMMIT,
        command: "true",
        exit: 0,
        digest: "0",
        date: context.now,
        seconds: 1,
      };
      const kind = task.state === "review" ? "review" : "land";
      const outcome =
        check(task) === "green"
          ? { kind: kind === "land" ? "landed" : "passed", commit: COMMIT, check: result }
          : { kind: "red", check: { ...result, exit: 1 } };
      writer.commit(() => taskDrafts(context, { kind, task, base: COMMIT }, outcome));
    },
  };
  const start = () => [
    new TaskKeeper(writer),
    queue,
    new Scheduler(writer),
    new Backlog(writer),
    new Waker(writer, supervisor),
  ];
  let services = start();
  return {
    ...t,
    show,
    add: (more, from = "operator") => t.ask(from, "task-add", { title: "Work", ...more }),
    needs: (...kinds) => t.ask("operator", "needs").filter(({ kind }) => kinds.includes(kind)),
    runs: () => t.events("run").map(({ data }) => data.agent),
    steps: (id) => show(id).history.map(({ step }) => step),
    restart() {
      t.rebuild();
      services = start();
    },
    /** Lets that many minutes pass, with a pass of the writer in each `every`. */
    pass(total, every = 1) {
      for (let passed = 0; passed < total; passed += every) {
        t.later(every);
        vi.advanceTimersByTime(every * 60_000);
        for (const service of services) service.tick();
      }
    },
  };
}
