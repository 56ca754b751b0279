import fs from "node:fs";
import path from "node:path";

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** Gives a team's writer, runs and command line a clock of their own. The library keeps the real one, so is not used after. */
export async function fakeClock(t) {
  await t.json(["writer", "stop"]);
  const file = t.at("../clock");
  const set = (offset) => {
    fs.writeFileSync(`${file}.next`, String(offset));
    fs.renameSync(`${file}.next`, file);
  };
  set(0);
  const env = { CLOCK_FILE: file, NODE_OPTIONS: `--require ${path.join(import.meta.dirname, "clock.cjs")}` };
  const record = ".aipass/audit/.git/aipass/install.json";
  const install = JSON.parse(t.read(record));
  t.put(record, JSON.stringify({ ...install, env: { ...install.env, ...env } }));
  Object.assign(t.env, env);
  /** Makes the clock `offset` milliseconds ahead of the real one, under a writer that runs or between two. */
  return async (offset, { restart = false } = {}) => {
    await t.json(["writer", restart ? "stop" : "start"]);
    set(offset);
    await t.json(["writer", "start"]);
  };
}
