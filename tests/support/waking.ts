import fs from "node:fs";
import { expect } from "vitest";
import { makeTeam } from "./team";

export const ANSWER = 'for id in $AIPASS_MESSAGES; do aipass reply $id "done by $AIPASS_AGENT"; done';
export const CLOSE = "aipass close $AIPASS_MESSAGES";
/** Holds a run open until the test calls `release`. */
export const HOLD = 'while [ -d "$AIPASS_TEAM" ] && [ ! -e "$AIPASS_TEAM/../released" ]; do sleep 0.05; done';

/** A team of agents that are shell lines. Each notes its starts, so that they are counted apart from the audit, and so has no sandbox. */
export async function teamOfCommands(commands, limits = {}) {
  const t = await makeTeam([]);
  const operator = t.as("operator");
  for (const [name, given] of Object.entries(commands)) {
    const { line, ...settings } = typeof given === "string" ? { line: given } : given;
    const command = line && `echo $AIPASS_AGENT >> "$AIPASS_TEAM/../starts"; ${line}`;
    await operator.agent.add(
      name,
      command ? { command, trust: "listed", ...settings } : { runtime: "none", ...settings },
    );
  }
  for (const [name, value] of Object.entries(limits)) await operator.config.set(`limits.${name}`, value);
  const starts = () => (fs.existsSync(t.at("../starts")) ? t.read("../starts").trim().split("\n") : []);
  return {
    ...t,
    operator,
    starts,
    release: () => t.put("../released", ""),
    subjects: async (who) => (await t.as(who).inbox({ all: true, limit: 0 })).map(({ subject }) => subject).reverse(),
  };
}

/** Waits until no run is under way and no wake is pending, twice over. */
export async function atRest(t) {
  const busy = async () =>
    (await t.as("operator").status()).agents.filter(({ run, wakes, queued }) => run || wakes || queued);
  await expect.poll(busy, { timeout: 60_000 }).toEqual([]);
  // The writer answers after a whole pass, in which it starts whatever is due.
  await t.as("operator").writer.start();
  await expect.poll(busy, { timeout: 60_000 }).toEqual([]);
}
