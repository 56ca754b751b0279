// Claude Code skips the settings at the top of the repository when it starts in a subfolder. These parts are carried over.

import fs from "node:fs";
import path from "node:path";
import { shellWord } from "../../base/text";
import { isTree, type Tree } from "../../base/tree";
import { type AgentSetup, stringsAt } from "../../sandbox/policy";
import { checkoutOf } from "../../team/checkout";
import { peekSettings } from "../../team/config";
import { withoutEmpty } from "../merge";
import { hookGroups } from "../settings-file";

const PROJECT_SETTINGS = ".claude/settings.json";
const TOOL_EVENTS = [
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "PostToolBatch",
  "PermissionRequest",
  "PermissionDenied",
];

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

const ownSettings = ({ agent }: AgentSetup): Tree => peekSettings(path.join(agent.dir, PROJECT_SETTINGS));

/** The tools that reach beyond the files, where the project allows them. */
function allowedTools(setup: AgentSetup): string[] {
  const rules = stringsAt([skipped(setup).settings, ownSettings(setup)], "permissions", "allow");
  return rules.filter((rule) => /^(mcp__|WebSearch\b|WebFetch\b)/.test(rule));
}

/** A hook's paths count from the top. */
function fromRoot(hook: Tree, root: string): Tree {
  if (typeof hook.command !== "string") return hook;
  const { args, ...rest } = hook;
  const expanded = (word: unknown): string => shellWord(String(word).replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => root));
  const line = Array.isArray(args) ? [hook.command, ...args].map(expanded).join(" ") : hook.command;
  return { ...rest, command: `cd ${shellWord(root)} && export CLAUDE_PROJECT_DIR="$PWD" || exit 2\n${line}` };
}

function toolHooks(setup: AgentSetup): Tree {
  const { root, settings } = skipped(setup);
  const events = TOOL_EVENTS.flatMap((event) => {
    // One that the agent's own settings repeat would run twice.
    const own = hookGroups(ownSettings(setup), event).flatMap(({ hooks }) => hooks.map((it) => JSON.stringify(it)));
    const groups = hookGroups(settings, event).flatMap((group) => {
      const hooks = group.hooks.filter((it) => isTree(it) && !own.includes(JSON.stringify(it)));
      return hooks.length ? { ...group, hooks: hooks.map((it) => fromRoot(it, root)) } : [];
    });
    return groups.length ? [[event, groups]] : [];
  });
  return Object.fromEntries(events);
}

export function inheritedSettings(setup: AgentSetup): Tree {
  const { root, settings } = skipped(setup);
  const narrowing = (list: string): string[] =>
    stringsAt([settings], "permissions", list).flatMap((rule) => anchored(rule, root));
  const { enableAllProjectMcpServers, enabledMcpjsonServers, disabledMcpjsonServers } = settings;
  const inherited = {
    permissions: { deny: narrowing("deny"), ask: narrowing("ask"), allow: allowedTools(setup) },
    hooks: toolHooks(setup),
    ...{ enableAllProjectMcpServers, enabledMcpjsonServers, disabledMcpjsonServers },
  };
  return (withoutEmpty(inherited) ?? {}) as Tree;
}

export function caveats(setup: AgentSetup): string[] {
  const { root, settings } = skipped(setup);
  const sessionHooks = Object.keys(settings.hooks ?? {}).filter((event) => !TOOL_EVENTS.includes(event));
  const lost = [...sessionHooks.map((event) => `${event} hooks`), ...(settings.env ? ["env"] : [])];
  if (!lost.length || fs.existsSync(path.join(setup.agent.dir, PROJECT_SETTINGS))) return [];
  return [
    `Claude Code skips the ${lost.join(" and ")} in ${path.join(root, PROJECT_SETTINGS)} when it starts in a subfolder. Put what it needs, or {}, in a ${PROJECT_SETTINGS} in its own directory.`,
  ];
}
