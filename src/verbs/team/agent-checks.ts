// What `doctor` tries for each agent: its hooks, its client and its sandbox. A problem is thrown.

import { type SpawnSyncReturns, spawnSync } from "node:child_process";
import path from "node:path";
import { fail } from "../../base/errors";
import { isWindows } from "../../base/platform";
import { gitBash, spawnProgramSync } from "../../base/programs";
import { oneLine, shellWord } from "../../base/text";
import { missingClient } from "../../runtimes";
import { isOurHook, PROBE } from "../../runtimes/hook-line";
import type { Runtime } from "../../runtimes/runtime";
import { hookGroups } from "../../runtimes/settings-file";
import { hookState } from "../../runtimes/wiring";
import { wrapperArgs } from "../../sandbox/machine";
import type { AgentSetup } from "../../sandbox/policy";
import { prepareConfinement } from "../../sandbox/prepare";
import { peekSettings } from "../../team/config";

export type Finding = string | { note: string };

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

export function checkHooks(setup: AgentSetup, runtime: Runtime): Finding {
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

export function checkClient(
  { program, minVersion }: NonNullable<Runtime["client"]>,
  env: Record<string, string>,
): Finding {
  const { error, stdout } = spawnProgramSync(program, ["--version"], { env, encoding: "utf8", timeout: 30_000 });
  const version = error ? undefined : /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  if (!version) return { note: "not on the PATH that init recorded. Install it, then run `aipass init`" };
  if (version.localeCompare(minVersion, "en", { numeric: true }) < 0)
    fail(`${version} is older than ${minVersion}. Upgrade it.`);
  return version;
}

/** Tries a write in the team's root, a read of the keys, and a write of its own. */
export function checkSandbox(setup: AgentSetup, runtime: Runtime): Finding {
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
