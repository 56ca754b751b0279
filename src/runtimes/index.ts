import fs from "node:fs";
import path from "node:path";
import { readIfExists } from "../base/files";
import { oneLine } from "../base/text";
import type { AgentSetup } from "../sandbox/policy";
import { branchPrefix, checkoutOf } from "../team/checkout";
import type { Trust } from "../team/config";
import { findProgram } from "../team/install";
import { elsewhere } from "../team/machines";
import { roleDir } from "../team/skills";
import type { Agent } from "../team/team";
import { claude } from "./claude";
import { codex } from "./codex";
import { command } from "./command";
import { copilot } from "./copilot";
import { opencode } from "./opencode";
import { pi } from "./pi";
import type { Runtime } from "./runtime";

const RUNTIMES: Record<Agent["runtime"], Runtime | undefined> = {
  claude,
  codex,
  pi,
  opencode,
  copilot,
  command,
  none: undefined,
};

export function runtimeOf({ runtime }: Pick<Agent, "runtime">): Runtime | undefined {
  return RUNTIMES[runtime];
}

/** Where there is no sandbox, `sandbox` becomes `listed`, and the note says so. */
export function effectiveTrust(setup: AgentSetup): { trust: Trust; note?: string } {
  const { agent } = setup;
  const why = agent.trust === "sandbox" ? runtimeOf(agent)?.noSandbox?.(setup) : undefined;
  if (!why) return { trust: agent.trust };
  const instead = agent.runtime === "command" ? "are not confined" : "get the trust listed, not sandbox";
  return { trust: "listed", note: `Its runs ${instead}, because ${why}.` };
}

function worktreeNote({ agent }: AgentSetup, trust: Trust): string | undefined {
  const gitDir = agent.worktree ? checkoutOf(agent.dir)?.gitDir : undefined;
  if (!gitDir) return undefined;
  const branch = /^ref: refs\/heads\/(.+)/.exec(String(readIfExists(path.join(gitDir, "HEAD"))))?.[1];
  if (branch && !branch.startsWith(branchPrefix(agent.name)))
    return `Its worktree is on ${oneLine(branch)}, which is not its own to move. There, run: git switch -c ${branchPrefix(agent.name)}work`;
  if (trust !== "listed" || agent.runtime === "command" || agent.commands.some((it) => /^git\b/.test(it)))
    return undefined;
  return `Its runs can't commit or test until you list the commands: aipass agent set ${agent.name} --commands git --commands "npm test"`;
}

export function missingClient({ team, agent, install }: AgentSetup): string | undefined {
  const program = runtimeOf(agent)?.client?.program;
  if (!program || elsewhere(team, agent.name) || findProgram(program, install.env)) return undefined;
  return `${program} is not on the PATH that was recorded; the operator must install it and run \`aipass init\` again`;
}

/** Apart from the caveats, since `doctor` checks each program once. */
export function clientNotes(setup: AgentSetup): string[] {
  const missing = missingClient(setup);
  return missing ? [`It can't be woken: ${missing}.`] : [];
}

/** Apart from the caveats, since to `doctor` it is a problem. */
export function sessionNotes(setup: AgentSetup): string[] {
  return missingClient(setup) ? [] : [runtimeOf(setup.agent)?.unguarded?.(setup) ?? []].flat();
}

/** What the operator should know about how this agent will be run. */
export function caveatsOf(setup: AgentSetup): string[] {
  if (elsewhere(setup.team, setup.agent.name)) return [];
  const runtime = runtimeOf(setup.agent);
  const obstacle = runtime?.runObstacle(setup);
  const { trust, note } = effectiveTrust(setup);
  const role = setup.agent.roleName && roleDir(setup.team, setup.agent.roleName);
  const lost =
    role && !fs.existsSync(role) ? `It has no skills, since ${role} is missing. Run \`aipass init\`.` : undefined;
  const notes = [note, lost, worktreeNote(setup, trust), obstacle && `It can't be woken: ${obstacle}.`];
  return [...(runtime?.caveats(setup) ?? []), ...notes.flatMap((note) => note ?? [])];
}
