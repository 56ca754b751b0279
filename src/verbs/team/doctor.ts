import fs from "node:fs";
import path from "node:path";
import { listStored, readHead } from "../../audit/head";
import { fail, messageOf } from "../../base/errors";
import { writeAtomic } from "../../base/files";
import { isWindows } from "../../base/platform";
import { type Caller, callerAt, operatorAt, type Place } from "../../client/caller";
import { startWriter } from "../../client/control";
import { ask } from "../../client/link";
import type { logRule } from "../../features/mail/finding";
import { NO_PLAYER, soundIsOn } from "../../features/monitor/sound";
import { caveatsOf, runtimeOf } from "../../runtimes";
import { LOCAL_SETTINGS } from "../../runtimes/claude/settings";
import { loginGaps } from "../../runtimes/login";
import type { Runtime } from "../../runtimes/runtime";
import { readBoard } from "../../team/bell";
import { peekSettings } from "../../team/config";
import { pinnedAgent } from "../../team/find";
import { recordedInstall } from "../../team/install";
import { checkNotCopy } from "../../team/place";
import type { Team } from "../../team/team";
import { tryCheck } from "../landing/trial";
import { soundOf } from "../monitor/sound";
import { linkOf, listMachines } from "../relay/machines";
import { ignoredNote, prettierNote } from "./advice";
import { checkClient, checkHooks, checkSandbox, type Finding } from "./agent-checks";
import { init } from "./init";
import { agentsToTry, tryRun } from "./live-check";
import { shadowNotes } from "./shadowing";
import { teamProblems } from "./status";

interface Check {
  name: string;
  /** A `note` is worth knowing, but nothing is broken. */
  result: "ok" | "note" | "problem";
  detail: string;
}

export interface Diagnosis {
  ok: boolean;
  checks: Check[];
}

/** Merging leaves under a hundred; a busy writer adds hundreds between merges. */
const SPARE_FILES = 2000;

async function check(name: string, look: () => Finding | Promise<Finding>): Promise<Check> {
  try {
    const finding = await look();
    return typeof finding === "string"
      ? { name, result: "ok", detail: finding }
      : { name, result: "note", detail: finding.note };
  } catch (error) {
    return { name, result: "problem", detail: messageOf(error) };
  }
}

async function checkWriter(caller: Caller): Promise<Finding> {
  const { pid, started } = await startWriter(caller).catch((error) => fail(`Nobody is woken. ${messageOf(error)}`));
  if (readBoard(caller.team.paths).paused)
    return { note: `running (pid ${pid}), but wakes are paused until \`aipass resume\`` };
  return started
    ? { note: `was not running, so nobody was being woken; started (pid ${pid})` }
    : `running (pid ${pid})`;
}

async function checkAudit(caller: Caller): Promise<Finding> {
  const { paths } = caller.team;
  const [last] = await ask<typeof logRule>(caller, "log", { limit: 1 });
  const head = await readHead(paths.git, recordedInstall(paths)?.env ?? {}, last?.commit);
  if (!isWindows && fs.statSync(paths.keys).mode & 0o077) {
    fail(`Other users can read ${paths.keys}. \`aipass doctor --fix\` closes it.`);
  }
  if (!head) return { note: "too large to read without git, which is not on the PATH that init recorded" };
  return `its latest commit, ${head.slice(0, 7)}, is whole`;
}

function checkFileCount({ team }: Caller): Finding {
  const { files, bytes } = listStored(team.paths.git);
  const megabytes = Math.ceil(bytes / 2 ** 20);
  const found = `${files} files, ${megabytes} MB`;
  if (files <= SPARE_FILES + megabytes / 16) return found;
  return fail(`${found}: too many files. Unless the writer is just catching up, run \`git gc\` in ${team.paths.git}.`);
}

async function checkMachines(team: Team): Promise<Check[]> {
  if (!team.machine) return [];
  await linkOf(team);
  return listMachines(team).map(({ name, here, state, backlog: { waiting, relayed } }) => ({
    name: `machine ${name}`,
    result: state === "online" ? "ok" : "note",
    detail: here ? `this one, ${state}` : `${state}; ${waiting} waiting here, ${relayed} in the relay`,
  }));
}

/** Mends what is ours to mend: folders, recorded paths, hooks, and the switch that turns them off. */
async function mend(place: Place): Promise<void> {
  const { team } = operatorAt(place);
  checkNotCopy(team.root);
  for (const { dir } of team.agents.values()) {
    const file = path.join(dir, LOCAL_SETTINGS);
    const { disableAllHooks, ...rest } = peekSettings(file);
    if (disableAllHooks) writeAtomic(file, `${JSON.stringify(rest, null, 2)}\n`, { mode: fs.statSync(file).mode });
  }
  await init({ ...place, cwd: team.root }, {});
  fs.chmodSync(team.paths.keys, 0o700);
}

export async function doctor(place: Place, { fix, live }: { fix?: boolean; live?: boolean }): Promise<Diagnosis> {
  if (fix || live) operatorAt(place);
  const checks = fix ? [await check("fix", () => mend(place).then(() => "done"))] : [];
  const caller = callerAt(place);
  const { team } = caller;
  checks.push(await check("writer", () => checkWriter(caller)));
  if (checks.at(-1)?.result !== "problem") checks.push(await check("audit", () => checkAudit(caller)));
  if (fs.existsSync(team.paths.git)) checks.push(await check("audit files", () => checkFileCount(caller)));
  checks.push(...(await checkMachines(team)));
  for (const detail of teamProblems(team)) checks.push({ name: "team", result: "problem", detail });
  for (const detail of shadowNotes(place.env)) checks.push({ name: "commands", result: "note", detail });
  const prettier = prettierNote(team.root);
  if (prettier) checks.push({ name: "prettier", result: "note", detail: prettier });
  const ignored = ignoredNote(place, team);
  if (ignored) checks.push({ name: "git", result: "note", detail: ignored });

  const install = recordedInstall(team.paths);
  const setups = install ? [...team.agents.values()].map((agent) => ({ team, agent, install })) : [];
  const clients = new Set<NonNullable<Runtime["client"]>>();
  for (const setup of setups) {
    const runtime = runtimeOf(setup.agent);
    for (const detail of caveatsOf(setup)) checks.push({ name: setup.agent.name, result: "note", detail });
    if (!runtime) continue;
    for (const { text, isSure } of pinnedAgent(place.env) ? [] : loginGaps(setup, place.env))
      checks.push({ name: `${setup.agent.name}'s login`, result: isSure ? "problem" : "note", detail: text });
    if (runtime.client) {
      checks.push(await check(`${setup.agent.name}'s hooks`, () => checkHooks(setup, runtime)));
      clients.add(runtime.client);
    }
    // An agent's own session is in the sandbox already, and can start no other.
    if (!pinnedAgent(place.env))
      checks.push(await check(`${setup.agent.name}'s sandbox`, () => checkSandbox(setup, runtime)));
  }
  for (const client of clients) checks.push(await check(client.program, () => checkClient(client, install?.env ?? {})));
  if (live && team.config.landing.check) checks.push(await check("landing", () => tryCheck(caller)));
  for (const setup of live ? agentsToTry(setups) : [])
    checks.push(await check(`${setup.agent.runtime}, live`, () => tryRun(setup, place.env)));
  if (install && soundIsOn(team.paths))
    checks.push(await check("sound", () => soundOf(team).player ?? { note: `on, but ${NO_PLAYER}` }));
  return { ok: checks.every(({ result }) => result !== "problem"), checks };
}
