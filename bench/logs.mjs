// A sudden 1 GB of log, one line in a hundred an error, while mail is sent.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, memoryOf, row, withTeam } from "./support.mjs";

const line = (i) =>
  i % 100
    ? `2026-12-25T10:00:00.000Z INFO GET /orders/${i} answered 200 in ${i % 97} ms for client 10.0.0.${i % 255}\n`
    : `2026-12-25T10:00:00.000Z ERROR order ${i} could not be saved\n`;

export default () =>
  withTeam(["api", "web"], async (team) => {
    const operator = team.as("operator");
    const logs = path.join(team.dirOf("api"), "logs");
    fs.mkdirSync(logs);
    await operator.errors.watch("api");
    const block = Buffer.from(Array.from({ length: 10_000 }, (_, i) => line(i)).join(""));
    const blocks = Math.ceil(1e9 / block.length);
    for (let i = 0; i < blocks; i++) fs.appendFileSync(path.join(logs, "staged"), block);
    const pid = await team.pid();
    const before = memoryOf(pid).now;
    fs.renameSync(path.join(logs, "staged"), path.join(logs, "app.log"));

    const began = performance.now();
    const waits = [];
    while (((await operator.errors.list())[0]?.count ?? 0) < blocks * 100) {
      if (performance.now() - began > 600_000) throw new Error("The log was not read in ten minutes");
      const sent = performance.now();
      await team.as("web").email({ to: "operator", subject: "Meanwhile" });
      waits.push(performance.now() - sent);
      await sleep(50);
    }
    row(
      "1 GB of log, read and counted",
      `${((performance.now() - began) / 1000).toFixed(1)} s; the writer grew from ${before} to ${memoryOf(pid).peak} MB`,
    );
    row(
      "Mail meanwhile",
      `${waits.length} sends: median ${median(waits).toFixed(0)} ms, slowest ${Math.max(...waits).toFixed(0)} ms`,
    );
  });
