// `doctor --live`: one tiny run on each runtime, started as the writer would start it.

import { once } from "node:events";
import fs from "node:fs";
import { costText } from "../../base/cost";
import { fail } from "../../base/errors";
import { readIfExists, readJson } from "../../base/files";
import { warn } from "../../base/terminal";
import { count } from "../../base/text";
import type { Exit } from "../../features/wake/exit";
import { runFiles, runLog } from "../../features/wake/run-files";
import { spawnRunner } from "../../features/wake/starting";
import { maskSecrets } from "../../message/secrets";
import { effectiveTrust, missingClient, runtimeOf } from "../../runtimes";
import { PROBE } from "../../runtimes/hook-line";
import { priced } from "../../runtimes/prices";
import type { AgentSetup } from "../../sandbox/policy";
import type { Env } from "../../team/find";
import { builtEnv } from "../../team/install";
import { elsewhere } from "../../team/machines";

const PROMPT =
  "This is a test of your set-up. Run the shell command `aipass whoami` once, say OK, and do nothing else.";
const LIMITS = { turnsPerRun: 4, minutesPerRun: 3, silentMinutes: 1 };

/** The first agent of each runtime that has a model. It says what they will cost. */
export function agentsToTry(setups: AgentSetup[]): AgentSetup[] {
  const local = setups.filter(({ team, agent }) => runtimeOf(agent)?.client && !elsewhere(team, agent.name));
  const tried = local.filter((it) => it === local.find(({ agent }) => agent.runtime === it.agent.runtime));
  const runtimes = tried.map(({ agent }) => agent.runtime).join(", ");
  if (tried.length)
    warn(`Making ${count(tried.length, "real run")} (${runtimes}). Each costs the tokens of about two requests.`);
  return tried;
}

export async function tryRun(setup: AgentSetup, env: Env): Promise<string> {
  const { team, agent, install } = setup;
  const obstacle = missingClient(setup) ?? runtimeOf(agent)?.runObstacle(setup);
  if (obstacle) fail(`@${agent.name} can't be woken: ${obstacle}.`);
  const [files, log] = [runFiles(team.paths, PROBE), runLog(team.paths, PROBE)];
  const clear = (it: string): void => fs.rmSync(it, { recursive: true, force: true });
  [files.dir, log].forEach(clear);
  const order = { id: PROBE, trust: effectiveTrust(setup).trust, messages: [], prompt: PROMPT, limits: LIMITS };
  await once(spawnRunner(setup, order, builtEnv(install, team.config.env, env)), "exit");
  const exit = readJson<Exit>(files.exit) ?? fail(`@${agent.name}'s run left no result.`);
  const output = readIfExists(log)?.toString() ?? "";
  [files.dir, log].forEach(clear);
  const failed = (why: string): never => fail(`@${agent.name}'s run ${why}`);
  if (exit.cut === "silent" || exit.cut === "timeout")
    failed("got no answer in time. Check the network, any proxy and its CA.");
  if (exit.failure) failed(`failed${exit.failure.login ? " to log in" : ""}: ${maskSecrets(exit.failure.reason)}`);
  if (!output.includes(`${agent.name} in team ${team.config.name}`))
    failed(`reached its model, but ran no command. It said: ${maskSecrets(exit.lastWords)}`);
  const { tokens, sessionDollars: dollars, requests = [] } = exit;
  const cost = dollars ? { dollars, tokens } : priced(requests, team.config.prices);
  return `@${agent.name} logged in and ran a command: ${count(tokens, "token")}, ${costText(cost)}`;
}
