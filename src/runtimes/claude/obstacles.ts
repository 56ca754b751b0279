import path from "node:path";
import { refuse } from "../../base/errors";
import { listIfExists, within } from "../../base/files";
import { spawnProgramSync } from "../../base/programs";
import { insistsOnSandbox } from "../../sandbox/machine";
import type { AgentSetup } from "../../sandbox/policy";
import { checkoutOf } from "../../team/checkout";
import { peekSettings } from "../../team/config";
import type { Agent } from "../../team/team";
import { claudeHome } from "./home";
import { LOCAL_SETTINGS } from "./settings";

const MANAGED_DIRS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

function dropInsOf(dir: string): string[] {
  try {
    const names = listIfExists(dir).filter((name) => /^[^.].*\.json$/.test(name));
    return names.sort().map((name) => path.join(dir, name));
  } catch {
    // The client runs as the same user, so it can't read them either.
    return [];
  }
}

/** The managed file that turns `key` on, if any. The drop-in files follow the main one by name, and the last wins. */
export function managedBy(
  key: string,
  dir: string = MANAGED_DIRS[process.platform] ?? "/etc/claude-code",
): string | undefined {
  const files = [path.join(dir, "managed-settings.json"), ...dropInsOf(path.join(dir, "managed-settings.d"))];
  const last = files.findLast((file) => key in peekSettings(file));
  return last && peekSettings(last)[key] === true ? last : undefined;
}

/** The client drops a whole settings file, hooks and all, for one wrong value. Only it knows which values those are. */
export function selfCheck({ agent, install }: AgentSetup): string | undefined {
  const env = { ...install.env, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1" };
  const { stdout } = spawnProgramSync("claude", ["doctor"], {
    cwd: agent.dir,
    env,
    input: "",
    encoding: "utf8",
    timeout: 30_000,
  });
  const local = path.join(agent.dir, LOCAL_SETTINGS);
  const flaws = /^Invalid settings\n((?:[- ].*\n)+)/m.exec(stdout ?? "")?.[1]?.split("\n") ?? [];
  const flaw = flaws.find((line) => line.includes(local));
  return flaw && `Claude Code may ignore the whole file, guard and all, until you mend this: ${flaw.slice(2)}`;
}

export function obstacles({ agent, install }: AgentSetup): string[] {
  const local = path.join(agent.dir, LOCAL_SETTINGS);
  const top = checkoutOf(agent.dir)?.top;
  const user = claudeHome({ ...process.env, ...install.env });
  const files = new Set([
    ...[managedBy("disableAllHooks") ?? []].flat(),
    local,
    ...(top ? [path.join(top, LOCAL_SETTINGS)] : []),
    path.join(agent.dir, ".claude", "settings.json"),
    path.join(user, "settings.json"),
  ]);
  return [
    ...[...files]
      .filter((file) => peekSettings(file).disableAllHooks === true)
      .map((file) => `disableAllHooks is set in ${file}. Remove it.`),
    ...[managedBy("allowManagedHooksOnly") ?? []].flat().map((file) => `${file} allows only managed hooks.`),
  ];
}

/** A run brings its own settings, which only managed ones can overrule. */
export function runObstacle({ agent }: AgentSetup): string | undefined {
  const managed = managedBy("disableAllHooks") ?? managedBy("allowManagedHooksOnly");
  if (managed) return `${managed} would switch its guard off`;
  return agent.trust === "bypass" && process.getuid?.() === 0
    ? "Claude Code won't bypass permissions as root"
    : undefined;
}

/** The client applies the local settings at a repository's top to every session below it. */
export function agentInside({ team, agent }: AgentSetup): Agent | undefined {
  if (checkoutOf(agent.dir)?.top !== agent.dir) return undefined;
  return [...team.agents.values()].find(
    ({ name, dir, runtime }) => name !== agent.name && runtime === "claude" && within(agent.dir, dir),
  );
}

export function layoutObstacle(setup: AgentSetup): string | undefined {
  const [{ name }, inner] = [setup.agent, agentInside(setup)];
  return (
    inner &&
    `${name} is at the top of a repository, so its sandbox would also shut ${inner.name} out of its own directory. Open it with \`aipass run\`, or use --no-sandbox for ${name}; its runs are still sandboxed.`
  );
}

export function checkLayout(setup: AgentSetup): void {
  const obstacle = insistsOnSandbox(setup) && layoutObstacle(setup);
  if (obstacle) refuse(obstacle);
}
