// For clients that can't call our hooks directly: a file of code in the agent's directory adapts their events.

import fs from "node:fs";
import path from "node:path";
import { shellSearchPath } from "../base/platform";
import { shellWord } from "../base/text";
import { sandboxesSessions, wrapperArgs } from "../sandbox/machine";
import type { AgentSetup } from "../sandbox/policy";
import { bellFile } from "../team/bell";
import type { Trust } from "../team/config";
import { authorEnv, binOf, commandsDir } from "../team/install";

/** What each copy of an adapter is told, in a line above its code. */
export interface AdapterSetup {
  node: string;
  bin: string;
  agent: string;
  team: string;
  dir: string;
  /** The variables that make its mail and its commits its own. */
  identity: Record<string, string>;
  /** The folder that holds `aipass`. */
  commands: string;
  bell: string;
  /** What to say when the guard can't run. */
  help: string;
  /** Node's arguments that run a shell line in the sandbox. */
  sandbox?: string[];
  /** Only in the copy that a run brings, so that nothing done to the installed one leaves it unguarded. */
  run?: { trust: Trust; feed?: string };
}

export interface Adapter {
  /** The client's name, as people write it. */
  client: string;
  /** The built code, in `dist`. */
  code: string;
  /** What to delete to unhook it, from the agent's directory. */
  unhook: string;
}

function identityOf({ team, agent }: AgentSetup): Record<string, string> {
  return { AIPASS_AGENT: agent.name, AIPASS_TEAM: team.root, ...authorEnv(team, agent.name) };
}

/** Shell lines by which later commands stay this agent's wherever they go, and find `aipass` however it was installed. */
export function identityExports(setup: AgentSetup): string[] {
  return [
    ...Object.entries(identityOf(setup)).map(([name, value]) => `export ${name}=${shellWord(value)}`),
    `export PATH=${shellWord(shellSearchPath(commandsDir(setup.team.paths)))}:"$PATH"`,
  ];
}

export function helpOf({ agent }: AgentSetup, { unhook }: Adapter): string {
  return `The aipass guard can't run. Operator: reinstall aipass-mail and run aipass init, or unhook it by deleting ${path.join(agent.dir, unhook)}`;
}

export function openingOf({ agent }: AgentSetup, { client }: Adapter): string {
  return `Ties ${client} to its aipass team, as @${agent.name}. aipass rewrites this file; \`aipass uninstall\` removes it.`;
}

/** A run's trust says whether it is confined, and otherwise the agent's settings do. */
export function confines(setup: AgentSetup, run?: AdapterSetup["run"]): boolean {
  return run ? run.trust === "sandbox" : sandboxesSessions(setup);
}

export function adapterText(given: AgentSetup, adapter: Adapter, run?: AdapterSetup["run"]): string {
  const { team, agent, install } = given;
  const setup: AdapterSetup = {
    node: install.node,
    bin: binOf(install),
    agent: agent.name,
    team: team.root,
    dir: agent.dir,
    identity: identityOf(given),
    commands: commandsDir(team.paths),
    bell: bellFile(team.paths, agent.name),
    help: helpOf(given, adapter),
    sandbox: confines(given, run) ? wrapperArgs(given, "bash") : undefined,
    run,
  };
  return [
    `// ${openingOf(given, adapter)}`,
    `const SETUP = ${JSON.stringify(setup, null, 2)};`,
    fs.readFileSync(path.join(install.package, "dist", adapter.code), "utf8"),
  ].join("\n");
}
