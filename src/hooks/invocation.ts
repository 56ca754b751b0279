// What a runtime hands a hook. The arguments, which the operator installed, say who the agent is;
// nothing in the payload or in AIPASS_AGENT does.

import fs from "node:fs";
import path from "node:path";
import { refuse } from "../base/errors";
import { realPath, within } from "../base/files";
import { readCapped } from "../base/input";
import { isTree, type Tree } from "../base/tree";
import { checkPayloadSize } from "../message/limits";
import { copyAround } from "../team/find";
import { copyText } from "../team/place";
import { type Agent, agentNamed, loadTeam, ownerOf, type Team } from "../team/team";

export interface Invocation {
  team: Team;
  agent: Agent;
  payload: Tree;
}

function flag(args: string[], name: string): string | undefined {
  const joined = args.find((arg) => arg.startsWith(`${name}=`))?.slice(name.length + 1);
  return args.includes(name) ? args[args.indexOf(name) + 1] : joined;
}

/** Undefined if the session is another agent's: Claude Code also runs the hooks at the top of the repository. */
export function invocationOf(args: string[], input?: string): Invocation | undefined {
  const [root, name] = [flag(args, "--team"), flag(args, "--agent")];
  if (!root || !name) refuse("it needs --agent NAME and --team ROOT");
  const payload: unknown = JSON.parse(input ?? readCapped(0, checkPayloadSize).toString());
  if (!isTree(payload)) refuse("its input is not a JSON object");
  const team = loadTeam(realPath(root));
  const agent = agentNamed(team, name);
  // Copilot CLI also runs the hooks in Claude Code's settings at the top of the repository.
  const opened = process.env.COPILOT_PROJECT_DIR && agent.runtime === "claude" && text(payload.cwd);
  if (opened && ownerOf(team, realPath(opened))?.runtime === "copilot") return undefined;
  const launched = process.env.CLAUDE_PROJECT_DIR;
  const copy = copyAround(team.root, path.resolve(launched ?? text(payload.cwd) ?? agent.dir));
  if (copy) refuse(copyText(copy, team.root));
  const inner = launched && launched !== agent.dir && within(agent.dir, launched) ? ownerOf(team, launched) : undefined;
  const isInners = inner && inner !== agent && inner.dir === launched && inner.runtime === "claude";
  return isInners && fs.existsSync(`${inner.dir}/.claude/settings.local.json`) ? undefined : { team, agent, payload };
}

export function text(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}
