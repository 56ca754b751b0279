// Acts on pending wakes. It runs after each pass of the commit loop, and keeps nothing that a restart would miss.

import { writeMakingDirs } from "../../base/files";
import { spawnProgram } from "../../base/programs";
import type { Writer } from "../../events/feature";
import { runtimeOf } from "../../runtimes";
import type { AgentSetup } from "../../sandbox/policy";
import { type Bell, type Board, bellFile, boardFile } from "../../team/bell";
import { requireSetUp } from "../../team/install";
import { SYSTEM } from "../../team/names";
import type { Team } from "../../team/team";
import { countHeld } from "../mail/holding";
import { judgeFor, runsUnderWay, wakeDrafts } from "./deciding";
import { endDrafts } from "./ending";
import { ringEvent, runEvent } from "./events";
import { type Outage, outageName } from "./outages";
import { type Group, Pending } from "./pending";
import { clearRun } from "./run-files";
import { planRun } from "./starting";
import { isPaused, pendingAmong, selectRuns, type Wake } from "./store";
import { Supervisor } from "./supervisor";
import { isMadeUp } from "./table";

/** A run starts once dispatches have paused this long, so that a burst makes one wake; at the latest, after the second. */
const QUIET_MS = 500;
const BURST_MS = 3000;
const POLL_MS = 250;
/** A ring may be lost, as when a session is only just starting. */
const RING_AGAIN_MS = 3000;
/** Sessions and the clock change with no event, so every queue is judged this often. */
const JUDGE_MS = 1000;

/** What came of judging an agent's queue. `soon`: it is waiting only for a burst to end. */
interface Served {
  reason: string;
  ring: string[];
  soon: boolean;
}

export class Waker {
  private readonly pending = new Pending();
  private readonly served = new Map<string, Served>();
  /** The agents whose bells may be out of date. */
  private readonly changed = new Set<string>();
  private readonly written = new Map<string, { text: string; at: number }>();
  private team: Team | undefined;
  /** What bears on every agent's wakes, as it was when all were last judged. */
  private judged = { facts: "", at: 0 };
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly writer: Writer,
    private readonly supervisor: Pick<Supervisor, "tend"> = new Supervisor(writer.lookAgain),
  ) {}

  tick(): void {
    const { db, team } = this.writer.context();
    const { queues, stale } = this.pending;
    this.tendRuns();
    const { changed } = this;
    for (const agent of this.pending.refresh(db)) changed.add(agent);
    const facts = JSON.stringify([this.standing(), runsUnderWay(this.writer.context())]);
    const all = team !== this.team || facts !== this.judged.facts || performance.now() - this.judged.at > JUDGE_MS;
    if (all) this.judged = { facts, at: performance.now() };
    const due = [...queues].filter(
      ([agent]) => !stale.has(agent) && (all || changed.has(agent) || this.served.get(agent)?.soon),
    );
    for (const [agent, queue] of due.sort(([, a], [, b]) => a.place - b.place)) {
      this.served.set(agent, this.serve(agent, queue.groups));
      changed.add(agent);
    }
    if (due.length) this.tendRuns();
    for (const agent of due.length ? this.pending.refresh(db) : []) {
      changed.add(agent);
      // What has just been done to its queue may call for more.
      this.judged.facts = "";
      this.writer.lookAgain();
    }

    const board: Board = { ...this.standing(), pending: {}, held: countHeld(db) };
    for (const [agent, { count }] of queues)
      board.pending[agent] = { count, reason: this.served.get(agent)?.reason ?? "" };
    // Every agent needs a bell that its session can watch; after that, only those that change are written.
    for (const name of team === this.team ? changed : team.agents.keys()) {
      if (!queues.has(name)) this.served.delete(name);
      const pending = queues.get(name)?.groups.flatMap(({ messages }) => messages) ?? [];
      const ring = this.served.get(name)?.ring ?? [];
      this.put(bellFile(team.paths, name), { pending, ring }, ring.length > 0 && !board.runs[name]);
    }
    changed.clear();
    this.team = team;
    this.put(boardFile(team.paths), board, false);
    clearTimeout(this.timer);
    if (stale.size || Object.keys(board.runs).length || [...this.served.values()].some(({ soon }) => soon))
      this.timer = setTimeout(this.writer.lookAgain, POLL_MS);
  }

  private standing(): Pick<Board, "paused" | "limited" | "runs"> {
    const { db, now } = this.writer.context();
    const limits = db.all<Outage>("SELECT * FROM outages WHERE kind = 'limit' AND until > ?", now.toISOString());
    const runs = db.all<{ agent: string; id: string }>("SELECT agent, id FROM runs WHERE ended IS NULL");
    return {
      paused: isPaused(db),
      limited: Object.fromEntries(limits.map((it) => [outageName(it), it.until])),
      runs: Object.fromEntries(runs.map(({ agent, id }) => [agent, id])),
    };
  }

  private put(file: string, value: Bell | Board, repeat: boolean): void {
    const text = JSON.stringify(value);
    const last = this.written.get(file);
    if (last?.text === text && !(repeat && performance.now() - last.at > RING_AGAIN_MS)) return;
    // Staged outside the folder, which is watched.
    writeMakingDirs(file, text, { tempDir: this.writer.context().team.paths.run });
    this.written.set(file, { text, at: performance.now() });
  }

  private setupOf(name: string): AgentSetup | undefined {
    const { team } = this.writer.context();
    const agent = team.agents.get(name);
    return agent && { team, agent, install: requireSetUp(team.paths) };
  }

  private tendRuns(): void {
    const context = this.writer.context();
    for (const run of selectRuns(context.db, "ended IS NULL")) {
      const exit = this.supervisor.tend(context, this.setupOf(run.agent), run);
      if (!exit) continue;
      this.writer.commit((latest) => endDrafts(latest, run, exit));
      clearRun(context.db, context.team.paths, run.id);
      // Its agent may now be free for the backlog.
      this.writer.lookAgain();
    }
  }

  /** Drops, rings or starts for one agent's pending wakes. */
  private serve(agent: string, groups: Group[]): Served {
    const context = this.writer.context();
    const judge = judgeFor(context, agent);
    const judged = groups.map((group) => ({ group, verdict: judge(group) }));
    const doing = (action: string): Group[] =>
      judged.flatMap(({ group, verdict }) => (verdict.action === action ? group : []));
    const ids = (some: Group[]): string[] => some.flatMap(({ messages }) => messages);
    const wakes = (some: Group[]): Wake[] => pendingAmong(context.db, agent, ids(some));
    for (const { group, verdict } of judged) {
      if (verdict.outcome !== "skipped" && verdict.outcome !== "refused") continue;
      if (group.refused && isMadeUp(verdict)) continue;
      this.writer.transact((latest, record) => {
        for (const wake of wakes([group])) record(wakeDrafts(latest, wake, verdict));
      });
    }

    const setup = this.setupOf(agent);
    const [ringing, starting] = [doing("ring"), doing("start")];
    if (setup && ringing.length) {
      this.writer.commit(() => [ringEvent.draft(SYSTEM, { agent, messages: ids(ringing) })]);
      this.ringByCommand(setup);
    }
    const age = (at: string): number => Math.abs(context.now.getTime() - Date.parse(at));
    const settled =
      starting.every(({ last }) => age(last) > QUIET_MS) || starting.some(({ first }) => age(first) > BURST_MS);
    if (setup && starting.length && settled)
      this.writer.commit((latest) => [runEvent.draft(SYSTEM, planRun(latest, setup, wakes(starting)))]);
    return { reason: judged.at(-1)?.verdict.reason ?? "", ring: ids([...ringing, ...doing("tell")]), soon: !settled };
  }

  /** For a runtime whose hooks can't watch the bell. */
  private ringByCommand(setup: AgentSetup): void {
    const session = this.writer
      .context()
      .world.sessions(setup.agent.name)
      .find(({ run, activity }) => !run && activity === "idle");
    const launch = session && runtimeOf(setup.agent)?.ring?.(setup, session);
    if (!launch) return;
    const options = {
      cwd: setup.agent.dir,
      env: { ...process.env, ...launch.env },
      stdio: "ignore",
      timeout: 30_000,
    } as const;
    // If it fails, the wake stays pending, `status` shows it, and the session's end starts a run.
    spawnProgram(launch.program, launch.args, options).on("error", () => {});
  }
}
