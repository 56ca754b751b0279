// The queue's own time for one landing, beside a bare `git merge`, in a project of 10,000 files. The check is `true`.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, row } from "./support.mjs";

const { initTeam, openTeam } = createRequire(import.meta.url)("../dist/index.js");
const TASKS = 9;

export default async function landing() {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-bench-")));
  const root = path.join(home, "shop");
  const env = { PATH: "/usr/bin:/bin", HOME: home };
  const git = (cwd, ...args) => execFileSync("git", args, { cwd, env, encoding: "utf8" }).trim();
  fs.writeFileSync(path.join(home, ".gitconfig"), "[user]\nname = t\nemail = t@t\n[gc]\nauto = 0\n");
  for (let i = 0; i < 10_000; i++) {
    fs.mkdirSync(path.join(root, `d${i % 200}`), { recursive: true });
    fs.writeFileSync(path.join(root, `d${i % 200}`, `f${i}.js`), `export const n = ${i};\n`.repeat(40));
  }
  for (const args of [
    ["init", "-qb", "main"],
    ["add", "."],
    ["commit", "-qm", "Start"],
  ])
    git(root, ...args);
  await initTeam({ cwd: root, env });
  const operator = openTeam({ cwd: root, env });
  try {
    const { dir } = await operator.agent.add("dev", { worktree: true, runtime: "none" });
    await operator.config.set("landing.check", "true");
    const dev = openTeam({ cwd: dir, env });
    const until = async (id, isSo) => {
      while (!isSo(await operator.task.show(id))) await sleep(20);
    };
    const work = [];
    for (let i = 0; i <= TASKS; i++) {
      const { id } = await dev.task.claim((await operator.task.add("Work")).id);
      fs.appendFileSync(path.join(dir, `d${i}`, `f${i}.js`), "// changed\n");
      git(dir, "commit", "-qam", "Change");
      work.push([id, (await dev.task.review(id, { reviewer: "operator" })).review.commit]);
      await until(id, ({ check }) => check.status === "passed");
    }
    const timed = async (step) => {
      const times = [];
      for (const [id, commit] of work) {
        const began = performance.now();
        await step(id, commit);
        times.push(performance.now() - began);
      }
      // The first has a tree that is checked already.
      return median(times.slice(1)) / 1000;
    };
    const queue = await timed((id, commit) =>
      operator.task.approve(id, commit).then(() => until(id, (it) => it.landed)),
    );
    const bare = await timed((_, commit) => git(root, "merge", "-q", "--no-ff", "-m", "Merge", commit));
    const figure = `${queue.toFixed(2)} s from approval to landed; git merge ${bare.toFixed(2)} s`;
    row("One landing, 10,000 files", figure, "at most 2 s more", queue - bare <= 2);
  } finally {
    await operator.writer.stop();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
}
