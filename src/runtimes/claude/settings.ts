import { isWindows } from "../../base/platform";
import { shellWord } from "../../base/text";
import type { Tree } from "../../base/tree";
import { allowedHosts, confinementOf } from "../../sandbox/confinement";
import type { AgentSetup } from "../../sandbox/policy";
import { commandLists } from "../../team/commands";
import { binOf } from "../../team/install";
import { roleDir } from "../../team/skills";
import { brokenGuardHelp, hookLine } from "../hook-line";
import { merged } from "../merge";
import { inheritedSettings, ruleFor } from "./inherited";

export const LOCAL_SETTINGS = ".claude/settings.local.json";
/** These only read, so their hook fails open: a broken install can still be looked at. */
const READERS = "Read|Grep|Glob";
/** These touch no file, and need no hook. Any other tool, known or not, meets the guard. */
const HARMLESS = "WebSearch|WebFetch|ToolSearch|AskUserQuestion|TodoWrite";

const SESSION_EVENTS = [
  "UserPromptSubmit",
  "PostToolBatch",
  "PermissionRequest",
  "Notification",
  "Stop",
  "StopFailure",
  "SessionEnd",
  "ConfigChange",
  "CwdChanged",
];

function hooks(setup: AgentSetup): Tree {
  // Should Git Bash go missing, the client then fails the hook, and doesn't hand its line to PowerShell.
  const shell = isWindows && { shell: "bash" };
  const hook = (command: string, more = {}): Tree[] => [{ type: "command", command, timeout: 30, ...shell, ...more }];
  const isThere = [setup.install.node, binOf(setup.install)].map((file) => `[ -e ${shellWord(file)} ]`).join(" && ");
  return {
    PreToolUse: [
      {
        matcher: `^(?!(${READERS}|${HARMLESS})$).*`,
        // The client quotes this line to the model before each refusal, so it holds no words of ours.
        hooks: hook(`${hookLine(setup, "guard")} || exit 2`, { onFailure: "block" }),
      },
      { matcher: READERS, hooks: hook(hookLine(setup, "guard", "--fail-open")) },
    ],
    // Its exit 2 wakes an idle session.
    FileChanged: [{ hooks: hook(hookLine(setup, "hook"), { asyncRewake: true }) }],
    ...Object.fromEntries(SESSION_EVENTS.map((event) => [event, [{ hooks: hook(hookLine(setup, "hook")) }]])),
    SessionStart: [
      {
        hooks: hook(`${isThere} || { echo "${brokenGuardHelp(LOCAL_SETTINGS)}"; exit 0; }; ${hookLine(setup, "hook")}`),
      },
    ],
  };
}

export function sandboxSettings(setup: AgentSetup): Tree {
  const confinement = confinementOf(setup);
  const { allowWrite, denyWrite, denyRead, allowRead, deniedDomains, hiddenEnv } = confinement;
  const sandbox = {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    filesystem: { allowWrite, denyWrite, denyRead, allowRead },
    network: { allowedDomains: allowedHosts(confinement), deniedDomains, allowLocalBinding: true },
    credentials: { envVars: hiddenEnv.map((name) => ({ name, mode: "deny" })) },
  };
  return { sandbox };
}

export function memberSettings(setup: AgentSetup): Tree {
  const { roleName } = setup.agent;
  const skills = roleName ? [ruleFor("Read", roleDir(setup.team, roleName), "**")] : [];
  const ours = {
    env: { AIPASS_AGENT: setup.agent.name, AIPASS_TEAM: setup.team.root },
    permissions: { allow: [...commandLists().allowed.map((verb) => `Bash(aipass ${verb}:*)`), ...skills] },
    hooks: hooks(setup),
  };
  return merged(ours, inheritedSettings(setup)) as Tree;
}
