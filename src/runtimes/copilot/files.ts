// The files that tie Copilot CLI to the team, and what keeps it from reading them.

import path from "node:path";
import { ancestors, readIfExists, realPath } from "../../base/files";
import { lines, shellWord } from "../../base/text";
import { wrapperArgs } from "../../sandbox/machine";
import { type AgentSetup, homeFolder } from "../../sandbox/policy";
import { topOf } from "../../team/checkout";
import { type Adapter, type AdapterSetup, adapterText, confines, helpOf, identityExports, openingOf } from "../adapter";
import { refuseOnWindows } from "../hook-line";
import { SCRIPT } from "./names";

/** It reads hooks only at the top of the repository. */
export function hooksFile({ agent }: AgentSetup): string {
  return path.relative(agent.dir, path.join(topOf(agent.dir), ".github/hooks", `aipass-${agent.name}.json`));
}

const adapterOf = (setup: AgentSetup): Adapter => ({
  client: "Copilot CLI",
  code: "copilot-hook.js",
  unhook: hooksFile(setup),
});
const EVENTS = "SessionStart UserPromptSubmit PostToolUse Notification PreCompact Stop ErrorOccurred SessionEnd";

/** A hook that times out lets the call through, so the adapter gives up on the guard long before that. */
export function hooksText(setup: AgentSetup, folder: string): string {
  refuseOnWindows(setup);
  const cwd = shellWord(`"cwd":${JSON.stringify(setup.agent.dir).slice(0, -1)}`);
  // Others' sessions are let go here, so that a broken install can't stop the operator's.
  const ours = `event=$(cat); [[ $AIPASS_AGENT = ${setup.agent.name} || $event = *${cwd}[\\"/]* ]] || exit 0`;
  const line = (event: string): string =>
    `${[setup.install.node, path.join(folder, SCRIPT), event].map(shellWord).join(" ")} <<<"$event"`;
  const refusal = JSON.stringify({
    permissionDecision: "deny",
    permissionDecisionReason: helpOf(setup, adapterOf(setup)),
  });
  const hooks = {
    // Under this spelling, tools keep their own names.
    preToolUse: [{ bash: `${ours}; ${line("preToolUse")} || printf %s ${shellWord(refusal)}`, timeoutSec: 86_400 }],
    ...Object.fromEntries(
      EVENTS.split(" ").map((event) => [event, [{ bash: `${ours}; exec ${line(event)}`, timeoutSec: 90 }]]),
    ),
  };
  return `{ "description": ${JSON.stringify(openingOf(setup, adapterOf(setup)))},${JSON.stringify({ version: 1, hooks }, null, 2).slice(1)}\n`;
}

/** Each command reads this first. It hands the rest of the command to the sandbox, and never returns. */
function shellText(setup: AgentSetup, run?: AdapterSetup["run"]): string {
  const sandbox = [setup.install.node, ...wrapperArgs(setup, "bash")].map(shellWord).join(" ");
  return `${lines(
    `# ${openingOf(setup, adapterOf(setup))}`,
    identityExports(setup),
    confines(setup, run) && [
      "[[ -z $AIPASS_CONFINED ]] || return 0",
      `export AIPASS_TEMP="\${TMPDIR:-/tmp}/aipass-copilot-$PPID"`,
      'mkdir -p -m 700 "$AIPASS_TEMP" && [[ -O $AIPASS_TEMP && ! -L $AIPASS_TEMP ]] || exit',
      `exec ${sandbox} "\${BASH_EXECUTION_STRING:?}"`,
    ],
  )}\n`;
}

/** By their names in the adapter's folder. */
export function adapterFiles(setup: AgentSetup, run?: AdapterSetup["run"]): [string, string][] {
  return [
    [SCRIPT, adapterText(setup, adapterOf(setup), run)],
    ["shell", shellText(setup, run)],
  ];
}

export function copilotHome({ install: { env } }: AgentSetup): string {
  return env.COPILOT_HOME ?? path.join(homeFolder(env), ".copilot");
}

function usersSettings(setup: AgentSetup): string[] {
  return ["settings.json", "config.json"].map((name) => path.join(copilotHome(setup), name));
}

/** Its files may hold comments. */
function withoutComments(file: string): string {
  return (readIfExists(file)?.toString() ?? "").replace(/^\s*\/\/.*/gm, "");
}

/** The file that turns all hooks off, if one does. */
export function hooksDisabledBy(setup: AgentSetup): string | undefined {
  const inProject = [setup.agent.dir, topOf(setup.agent.dir)].flatMap((dir) =>
    ["settings.json", "settings.local.json"].map((name) => path.join(dir, ".github/copilot", name)),
  );
  return [...inProject, ...usersSettings(setup)].find((file) =>
    /"disableAllHooks"\s*:\s*true/.test(withoutComments(file)),
  );
}

export function unguarded(setup: AgentSetup): string | undefined {
  const { name, dir } = setup.agent;
  const settings = usersSettings(setup).map(withoutComments).join();
  if (ancestors(realPath(dir)).some((it) => settings.includes(JSON.stringify(it)))) return undefined;
  return `A plain \`copilot\` has no guard or sandbox until you trust its folder: open \`copilot\` there and have it remember that. Runs and \`aipass run @${name}\` always have them.`;
}
