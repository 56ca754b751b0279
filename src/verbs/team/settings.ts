// The operator's edits of team.json.

import fs from "node:fs";
import path from "node:path";
import { fail, messageOf, refuse } from "../../base/errors";
import { realPath, writeAtomic } from "../../base/files";
import { valueAt } from "../../base/tree";
import type { Caller } from "../../client/caller";
import { stopWriter } from "../../client/control";
import { ask, ping } from "../../client/link";
import type { acceptRule } from "../../events/membership";
import { type Change, withChanges } from "../../team/changes";
import { checkConfigSize, formatConfig, schemaAt, unknownSetting } from "../../team/config";
import { requireSetUp } from "../../team/install";
import { checkNotCopy } from "../../team/place";
import { loadTeam, readTeam, type Team, teamFrom, teamInForce } from "../../team/team";
import { waitingChanges, withoutWaiting } from "../../team/waiting";

function sentence(text: string): string {
  return /^(there|the|it) /.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
}

export async function accept(operator: Caller, changes: Change[]): Promise<void> {
  const envOf = (): string => String(teamInForce(operator.team.root)?.config.env);
  const before = envOf();
  await ask<typeof acceptRule>(operator, "accept", { changes });
  if (envOf() === before) return;
  // A process gets its variables only when it starts.
  await stopWriter(operator.team);
  await ping(operator);
}

/**
 * Changes team.json, one command at a time, and returns once the writer has committed that.
 * `prepare` runs when the result is known to be valid, before it is written.
 */
export async function editTeam(
  operator: Caller,
  plan: (team: Team) => Change[],
  prepare?: (after: Team, before: Team) => void,
): Promise<Team> {
  const { root, paths } = operator.team;
  requireSetUp(paths);
  checkNotCopy(root);
  fs.mkdirSync(paths.run, { recursive: true });
  const { lock } = await import("proper-lockfile");
  const retries = { retries: 300, minTimeout: 20, maxTimeout: 100 };
  const release = await lock(path.join(paths.run, "team.json"), { realpath: false, retries });
  let after: Team;
  let mine: Change[];
  try {
    const before = readTeam(root);
    const changes = plan(before);
    try {
      after = teamFrom(root, withChanges(before.file, changes));
      checkConfigSize(Buffer.byteLength(formatConfig(after.file)));
    } catch (error) {
      refuse(`${sentence(messageOf(error))} Nothing was changed.`);
    }
    // Only what this command sets is accepted, not what else has arrived in the file.
    const inForce = teamInForce(root)?.file;
    mine = waitingChanges(inForce, after.file).filter(({ key }) =>
      changes.some((change) => change.key.every((step, i) => step === (key[i] ?? step))),
    );
    prepare?.(teamFrom(root, withoutWaiting(inForce, after.file, mine)), loadTeam(root));
    // proper-lockfile renews its lock on a timer, which a slow `prepare` holds up; and an editor takes no lock.
    if (formatConfig(readTeam(root).file) !== formatConfig(before.file))
      fail("team.json was changed meanwhile, so this change is not in it. Run the command again.");
    writeAtomic(realPath(paths.config), formatConfig(after.file), { durable: true });
  } finally {
    await release();
  }
  await accept({ ...operator, team: after }, mine);
  return after;
}

/** An agent's name may hold dots too, and so may a model's. */
function keyOf(team: Team, dotted: string): string[] {
  const [, model, part] = /^prices\.(.+?)(?:\.(input|output|cacheRead|cacheWrite))?$/.exec(dotted) ?? [];
  if (model) return ["prices", model, ...(part ? [part] : [])];
  const agent = [...team.agents.keys()]
    .filter((name) => `${dotted}.`.startsWith(`agents.${name}.`))
    .sort((a, b) => b.length - a.length)[0];
  const key = agent
    ? ["agents", agent, ...dotted.slice(`agents.${agent}`.length).split(".").slice(1)]
    : dotted.split(".");
  if (!agent && key[0] === "agents" && key[1]) refuse(`There is no agent ${key[1]}. Add it with \`aipass agent add\`.`);
  return schemaAt(key) ? key : refuse(sentence(unknownSetting(key)));
}

/** A setting's value, defaults included; with no key, all of them. */
export function getSetting(team: Team, dotted?: string): unknown {
  return dotted === undefined ? team.config : (valueAt(team.config, keyOf(team, dotted)) ?? null);
}

/** A setting as typed on a command line: text where text is wanted, else JSON, and `a,b` for a list. */
export function typedValue(team: Team, dotted: string, text: string): unknown {
  const type = schemaAt(keyOf(team, dotted))?.type;
  if (type === "string" || type === "picklist") return text;
  if (type === "array" && !text.trim().startsWith("[")) {
    return text.split(/,(?![^{]*\})/).flatMap((item) => item.trim() || []);
  }
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function settingKey(team: Team, dotted: string): string[] {
  const key = keyOf(team, dotted);
  if (key[0] === "agents" && key.length < 3) refuse("Change agents with `aipass agent add`, `set` or `remove`.");
  if (key[0] === "version") refuse("version is the format of team.json, and can't be set.");
  return key;
}
