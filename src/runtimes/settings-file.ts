import { isTree, type Tree, valueAt } from "../base/tree";
import { isOurHook } from "./hook-line";

export interface HookGroup {
  matcher?: string;
  hooks: { type?: string; command?: string }[];
}

export function hookGroups(settings: Tree, event: string): HookGroup[] {
  const groups = valueAt(settings, ["hooks", event]);
  return Array.isArray(groups) ? groups.filter((group) => Array.isArray(group?.hooks)) : [];
}

/** Also finds hooks of ours that no record knows, as after the team was cloned or made anew. */
export function withoutOurHooks(settings: Tree): Tree {
  if (!isTree(settings.hooks)) return settings;
  const events = Object.entries(settings.hooks).flatMap(([event, groups]) => {
    if (!Array.isArray(groups) || !groups.length) return [[event, groups]];
    const kept = (groups as HookGroup[]).flatMap((group) => {
      if (!Array.isArray(group?.hooks) || !group.hooks.length) return [group];
      const hooks = group.hooks.filter((hook) => !isOurHook(hook?.command));
      return hooks.length ? [{ ...group, hooks }] : [];
    });
    return kept.length ? [[event, kept]] : [];
  });
  return { ...settings, hooks: Object.fromEntries(events) };
}
