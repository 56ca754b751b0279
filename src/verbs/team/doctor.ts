import { type SpawnSyncReturns, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { listStored, readHead } from "../../audit/head";
import { fail, messageOf } from "../../base/errors";
import { writeAtomic } from "../../base/files";
import { isWindows } from "../../base/platform";
import { gitBash, spawnProgramSync } from "../../base/programs";
import { oneLine, shellWord } from "../../base/text";
import { type Caller, callerAt, operatorAt, type Place } from "../../client/caller";
import { startWriter } from "../../client/control";
import { ask } from "../../client/link";
import type { logRule } from "../../features/mail/finding";
import { NO_PLAYER, soundIsOn } from "../../features/monitor/sound";
import { caveatsOf, missingClient, runtimeOf } from "../../runtimes";
import { LOCAL_SETTINGS } from "../../runtimes/claude/settings";
import { isOurHook, PROBE } from "../../runtimes/hook-line";
import { loginGaps } from "../../runtimes/login";
import type { Runtime } from "../../runtimes/runtime";
import { hookGroups } from "../../runtimes/settings-file";
import { hookState } from "../../runtimes/wiring";
import { wrapperArgs } from "../../sandbox/machine";
import type { AgentSetup } from "../../sandbox/policy";
import { prepareConfinement } from "../../sandbox/prepare";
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

type Finding = string | { note: string };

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
  if (process.platform !== "win32" && fs.statSync(paths.keys).mode & 0o077) {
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

/** Runs the installed hooks that the runtime would run for this payload. */
function fire(setup: AgentSetup, runtime: Runtime, payload: Record<string, unknown>): SpawnSyncReturns<string>[] {
  const { agent, install } = setup;
  const groups = runtime
    .wiring(setup)
    .flatMap(({ file }) => hookGroups(peekSettings(path.join(agent.dir, file)), String(payload.hook_event_name)));
  const input = JSON.stringify({ session_id: PROBE, cwd: agent.dir, ...payload });
  const probe = runtime.probe?.(setup);
  if (probe)
    return [spawnSync(probe.program, probe.args, { env: install.env, input, encoding: "utf8", timeout: 60_000 })];
  return groups
    .filter(({ hooks }) => hooks.some(({ command }) => isOurHook(command)))
    .filter(({ matcher }) => !matcher || new RegExp(matcher).test(String(payload.tool_name)))
    .flatMap(({ hooks }) => hooks.flatMap(({ command }) => (command && isOurHook(command) ? command : [])))
    .map((command) =>
      spawnSync(command, {
        shell: isWindows ? gitBash({ ...process.env, ...install.env }) : true,
        cwd: agent.dir,
        env: install.env,
        input,
        encoding: "utf8",
        timeout: 30_000,
      }),
    );
}

function checkHooks(setup: AgentSetup, runtime: Runtime): Finding {
  const { team, agent } = setup;
  const state = hookState(setup);
  if (state !== "installed") fail(`They are ${state}. \`aipass doctor --fix\` installs them.`);
  const obstacle = runtime.obstacles(setup)[0] ?? runtime.selfCheck?.(setup);
  if (obstacle) fail(obstacle);
  const write = (file: string): SpawnSyncReturns<string>[] =>
    fire(setup, runtime, { hook_event_name: "PreToolUse", tool_name: "Write", tool_input: { file_path: file } });
  const own = write(path.join(agent.dir, "file")).find(({ status }) => status !== 0);
  if (own) fail(`The guard refuses the agent's own files: ${oneLine(own.stderr.trim().split("\n").at(-1) ?? "", 300)}`);
  if (!write(team.paths.config).some(({ status }) => status === 2)) fail("The guard lets a stray write through.");
  const started = fire(setup, runtime, { hook_event_name: "SessionStart" });
  if (!started.some(({ stdout }) => stdout.includes(`${PROBE} ${agent.name}`)))
    fail("The session hook doesn't answer.");
  const isInstalled = !missingClient(setup);
  const unguarded = isInstalled && runtime.unguarded?.(setup);
  if (unguarded) fail(unguarded);
  const asked = isInstalled ? `, and ${runtime.client?.program} accepts them` : "";
  return `fired by doctor${asked}: a stray write is refused, and its own passes`;
}

function checkClient({ program, minVersion }: NonNullable<Runtime["client"]>, env: Record<string, string>): Finding {
  const { error, stdout } = spawnProgramSync(program, ["--version"], { env, encoding: "utf8", timeout: 30_000 });
  const version = error ? undefined : /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  if (!version) return { note: "not on the PATH that init recorded. Install it, then run `aipass init`" };
  if (version.localeCompare(minVersion, "en", { numeric: true }) < 0)
    fail(`${version} is older than ${minVersion}. Upgrade it.`);
  return version;
}

/** Tries a write in the team's root, a read of the keys, and a write of its own. */
function checkSandbox(setup: AgentSetup, runtime: Runtime): Finding {
  const { team, agent, install } = setup;
  const obstacle = runtime.noSandbox?.(setup);
  if (obstacle)
    return agent.sandbox
      ? fail(`Its sessions would have none, because ${obstacle}`)
      : { note: `none, because ${obstacle}` };
  prepareConfinement(setup);
  const [stray, own] = [team.paths.home, agent.dir].map((dir) => shellWord(path.join(dir, `.${PROBE}`)));
  const tries = {
    stray: `echo > ${stray} && rm ${stray}`,
    keys: `grep -rq PRIVATE ${shellWord(team.paths.keys)}`,
    own: `echo > ${own} && rm ${own}`,
  };
  const line = Object.entries(tries)
    .map(([name, it]) => `(${it}) 2>/dev/null && echo ${name}`)
    .join("; ");
  const clients = !missingClient(setup) && runtime.sandboxed?.(setup, line);
  const { program, args } = clients || { program: install.node, args: [...wrapperArgs(setup, "/bin/sh"), line] };
  const { stdout, stderr } = spawnSync(program, args, {
    cwd: agent.dir,
    env: install.env,
    encoding: "utf8",
    timeout: 60_000,
  });
  if (/stray|keys/.test(stdout))
    fail(`It let ${stdout.includes("keys") ? "a read of the keys" : "a stray write"} through.`);
  if (!stdout?.includes("own")) fail(`A command can't write its own directory there: ${oneLine(stderr ?? "", 300)}`);
  const tried = `tried in ${clients ? program : "aipass"}'s sandbox: a stray write and a read of the keys fail, and its own write works`;
  const gaps = [!agent.sandbox && "its sessions", agent.trust !== "sandbox" && "its runs"].filter(Boolean);
  return gaps.length ? { note: `${tried}. Its settings turn it off for ${gaps.join(" and ")}` } : tried;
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
  const runtimes = new Set<NonNullable<Runtime["client"]>>();
  for (const setup of setups) {
    const runtime = runtimeOf(setup.agent);
    for (const detail of caveatsOf(setup)) checks.push({ name: setup.agent.name, result: "note", detail });
    if (!runtime) continue;
    for (const { text, isSure } of pinnedAgent(place.env) ? [] : loginGaps(setup, place.env))
      checks.push({ name: `${setup.agent.name}'s login`, result: isSure ? "problem" : "note", detail: text });
    if (runtime.client) {
      checks.push(await check(`${setup.agent.name}'s hooks`, () => checkHooks(setup, runtime)));
      runtimes.add(runtime.client);
    }
    // An agent's own session is in the sandbox already, and can start no other.
    if (!pinnedAgent(place.env))
      checks.push(await check(`${setup.agent.name}'s sandbox`, () => checkSandbox(setup, runtime)));
  }
  for (const client of runtimes)
    checks.push(await check(client.program, () => checkClient(client, install?.env ?? {})));
  if (live && team.config.landing.check) checks.push(await check("landing", () => tryCheck(caller)));
  for (const setup of live ? agentsToTry(setups) : [])
    checks.push(await check(`${setup.agent.runtime}, live`, () => tryRun(setup, place.env)));
  if (install && soundIsOn(team.paths))
    checks.push(await check("sound", () => soundOf(team).player ?? { note: `on, but ${NO_PLAYER}` }));
  return { ok: checks.every(({ result }) => result !== "problem"), checks };
}
