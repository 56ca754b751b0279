import fs from "node:fs";
import path from "node:path";
import { type Tree, valueAt } from "../../base/tree";
import { checkoutOf } from "../../team/checkout";
import { commandLists } from "../../team/commands";
import { roleDir } from "../../team/skills";
import { confinementOf } from "../confinement";
import { type AgentSetup, failClosedGuard, hookLine } from "../runtime";
import { peekSettings } from "../settings-file";

export const LOCAL_SETTINGS = ".claude/settings.local.json";
const PROJECT_SETTINGS = ".claude/settings.json";

/** These only read, so their hook fails open: a broken install can still be looked at. */
const READERS = "Read|Grep|Glob";
/** These touch no file, and need no hook. Any other tool, known or not, meets the guard. */
const HARMLESS = "WebSearch|WebFetch|ToolSearch|AskUserQuestion|TodoWrite";

const SESSION_EVENTS = [
  "SessionStart",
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
  const hook = (command: string, more = {}): Tree[] => [{ type: "command", command, timeout: 30, ...more }];
  return {
    PreToolUse: [
      {
        matcher: `^(?!(${READERS}|${HARMLESS})$).*`,
        hooks: hook(failClosedGuard(setup, LOCAL_SETTINGS), { onFailure: "block" }),
      },
      { matcher: READERS, hooks: hook(hookLine(setup, "guard", "--fail-open")) },
    ],
    // Its exit 2 wakes an idle session.
    FileChanged: [{ hooks: hook(hookLine(setup, "hook"), { asyncRewake: true }) }],
    ...Object.fromEntries(SESSION_EVENTS.map((event) => [event, [{ hooks: hook(hookLine(setup, "hook")) }]])),
  };
}

/** A rule for `pattern`, from the folder `dir`, whose name is no pattern. In a rule, `//` starts an absolute path. */
export function ruleFor(tool: string, dir: string, pattern = ""): string {
  const slashed = (text: string): string => text.replaceAll(path.sep, "/").replace(/^(\w):/, "/$1");
  return `${tool}(/${path.posix.join(slashed(dir).replace(/[*?[\]]/g, "\\$&"), slashed(pattern))})`;
}

/** A rule as it must read away from `root`. */
function anchored(rule: string, root: string): string[] {
  const [, tool, pattern] = /^(Read|Edit|Write|NotebookEdit|MultiEdit)\((.+)\)$/.exec(rule) ?? [];
  if (!tool || !pattern || /^(\/\/|~)/.test(pattern)) return [rule];
  // As in .gitignore, a pattern with no slash matches at any depth.
  const moved = ruleFor(tool, root, path.join(/\/./.test(pattern) ? "" : "**", pattern));
  return pattern.startsWith("/") ? [moved] : [rule, moved];
}

/** The client skips the repository root's settings when it starts in a subfolder. */
function skipped({ team, agent }: AgentSetup): { root: string; settings: Tree } {
  const root = checkoutOf(agent.dir)?.top ?? team.root;
  return { root, settings: root === agent.dir ? {} : peekSettings(path.join(root, PROJECT_SETTINGS)) };
}

/** Only the rules that narrow what a session may do. */
function inheritedRules(setup: AgentSetup): Tree {
  const { root, settings } = skipped(setup);
  const lists = ["deny", "ask"].flatMap((list) => {
    const rules = valueAt(settings, ["permissions", list]);
    const moved = [rules].flat().flatMap((rule) => (typeof rule === "string" ? anchored(rule, root) : []));
    return moved.length ? [[list, moved]] : [];
  });
  return Object.fromEntries(lists);
}

/** A hook can't be copied: its paths count from the folder in which the session starts. */
export function caveats(setup: AgentSetup): string[] {
  const { root, settings } = skipped(setup);
  const lost = ["hooks", "env"].filter((key) => Object.keys(settings[key] ?? {}).length);
  if (!lost.length || fs.existsSync(path.join(setup.agent.dir, PROJECT_SETTINGS))) return [];
  return [
    `Claude Code skips the ${lost.join(" and ")} in ${path.join(root, PROJECT_SETTINGS)} when it starts in a subfolder. Put what it needs, or {}, in a ${PROJECT_SETTINGS} in its own directory.`,
  ];
}

function sandboxSettings(setup: AgentSetup): Tree {
  return {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    filesystem: confinementOf(setup),
    network: { allowedDomains: setup.agent.domains },
  };
}

export function memberSettings(setup: AgentSetup): Tree {
  const { roleName } = setup.agent;
  const skills = roleName ? [ruleFor("Read", roleDir(setup.team, roleName), "**")] : [];
  return {
    env: { AIPASS_AGENT: setup.agent.name, AIPASS_TEAM: setup.team.root },
    permissions: {
      allow: [...commandLists().allowed.map((verb) => `Bash(aipass ${verb}:*)`), ...skills],
      ...inheritedRules(setup),
    },
    hooks: hooks(setup),
    ...(setup.agent.sandbox ? { sandbox: sandboxSettings(setup) } : {}),
  };
}
