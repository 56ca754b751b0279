// From a task being ready to the first command of its run, in the sandbox, with 1,000 other tasks in the backlog.
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, row } from "./support.mjs";

const { initTeam, openTeam } = createRequire(import.meta.url)("../dist/index.js");

export default async function backlog() {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-bench-")));
  const place = { cwd: path.join(home, "shop"), env: { PATH: "/usr/bin:/bin", HOME: home } };
  fs.mkdirSync(place.cwd);
  await initTeam(place);
  const operator = openTeam(place);
  try {
    const command = "touch started; aipass task done $(cat task)";
    const { dir } = await operator.agent.add("dev", { role: "worker", command });
    await operator.config.set("limits.mailPerMinute", 0);
    const never = await operator.task.add("Never done");
    for (let i = 0; i < 1000; i++) await operator.task.add("Later", { role: "worker", after: [never.id] });
    const times = [];
    for (let i = 0; i < 9; i++) {
      const first = await operator.task.add("First");
      fs.writeFileSync(
        path.join(dir, "task"),
        (await operator.task.add("Then", { role: "worker", after: [first.id] })).id,
      );
      const began = performance.now();
      await operator.task.done(first.id);
      while (!fs.existsSync(path.join(dir, "started"))) await sleep(5);
      times.push((performance.now() - began) / 1000);
      while (!(await operator.runs({ limit: 1 }))[0].ended) await sleep(50);
      fs.rmSync(path.join(dir, "started"));
    }
    const figure = `${median(times).toFixed(2)} s; slowest of 9, ${Math.max(...times).toFixed(2)} s`;
    row("A ready task to its run", figure, "under 2 s", median(times) < 2);
  } finally {
    await operator.writer.stop();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
}
