import path from "node:path";
import { isTree, type Tree } from "../../team/changes";
import { checkoutOf } from "../../team/checkout";
import type { Seat } from "../runtime";
import { hookGroups, peekSettings } from "../settings-file";
import { LOCAL_SETTINGS } from "./settings";

const MANAGED = [
  "/etc/claude-code/managed-settings.json",
  "/Library/Application Support/ClaudeCode/managed-settings.json",
];

/** The client drops a whole settings file, hooks and all, for one entry like these. */
function flawIn(settings: Tree): string | undefined {
  const broken = Object.keys(isTree(settings.hooks) ? settings.hooks : {}).find((event) =>
    hookGroups(settings, event).some(({ hooks }) =>
      hooks.some((it) => !it?.type || (it.type === "command" && !it.command)),
    ),
  );
  return broken && `a ${broken} hook has no type or command`;
}

export function obstacles({ agent, install }: Seat): string[] {
  const local = path.join(agent.dir, LOCAL_SETTINGS);
  const top = checkoutOf(agent.dir)?.top;
  const user = process.env.CLAUDE_CONFIG_DIR ?? path.join(install.env.HOME ?? "/", ".claude");
  const files = new Set([
    ...MANAGED,
    local,
    ...(top ? [path.join(top, LOCAL_SETTINGS)] : []),
    path.join(agent.dir, ".claude", "settings.json"),
    path.join(user, "settings.json"),
  ]);
  const flaw = flawIn(peekSettings(local));
  return [
    ...[...files]
      .filter((file) => peekSettings(file).disableAllHooks === true)
      .map((file) => `disableAllHooks is set in ${file}. Remove it.`),
    ...MANAGED.filter((file) => peekSettings(file).allowManagedHooksOnly === true).map(
      (file) => `${file} allows only managed hooks.`,
    ),
    ...(flaw ? [`Claude Code ignores ${local}, because ${flaw}. Mend that entry.`] : []),
  ];
}

/** A run brings its own settings, which only managed ones can overrule. */
export function runObstacle({ agent }: Seat): string | undefined {
  const managed = MANAGED.find(
    (file) => peekSettings(file).disableAllHooks || peekSettings(file).allowManagedHooksOnly,
  );
  if (managed) return `${managed} would switch its guard off`;
  return agent.trust === "bypass" && process.getuid?.() === 0
    ? "Claude Code won't bypass permissions as root"
    : undefined;
}
