// The team's confinement as a permission profile. Unlike `workspace-write`, that can close a path inside an open one.

import fs from "node:fs";
import { lstatIfExists, within } from "../../base/files";
import { isLinux } from "../../base/platform";
import type { Tree } from "../../base/tree";
import { confinementOf } from "../../sandbox/confinement";
import { type AgentSetup, AUTHORITY, allowedNow } from "../../sandbox/policy";
import { preambleFile } from "../../sandbox/prepare";
import { checkoutOf } from "../../team/checkout";

function each(keys: string[], value: string): Tree {
  return Object.fromEntries(keys.map((key) => [key, value]));
}

/** Codex's sandbox doesn't start at all if it is told to open what it takes for a glob or, on Linux, a single file. */
export function canOpen(target: string): boolean {
  return !/[*?[\]]/.test(target) && (!isLinux || !lstatIfExists(target)?.isFile());
}

/** A profile `forFile` lasts until after a later session has read it, so it leaves out what is allowed for a while. */
export function sandboxSettings(setup: AgentSetup, forFile = false): Tree {
  const { team, agent } = setup;
  // Codex would merge profiles of one name.
  const [profile, passing]: [string, string[]] = forFile ? ["aipass-session", allowedNow(team, agent)] : ["aipass", []];
  const { allowWrite, denyWrite, denyRead, allowRead, domains, deniedDomains, ports, hiddenEnv } = confinementOf(setup);
  // Codex closes a linked worktree's own git folder unless it is named.
  const gitDir = checkoutOf(agent.dir)?.gitDir ?? [];
  // In a profile the deepest entry wins, but a denial must.
  const open = allowWrite
    .filter((it) => !passing.includes(it))
    .concat(gitDir)
    .filter((it) => canOpen(it) && !denyWrite.some((denied) => within(denied, it)));
  // A missing one would show as an empty file, which `git add .` commits and a killed command leaves behind.
  const closed = denyWrite.filter((it) => !AUTHORITY.some((name) => it.endsWith(`/${name}`)) || fs.existsSync(it));
  const filesystem = {
    // The team may lie in /tmp.
    ...each([":root", team.root], "read"),
    ...each([":tmpdir", ":slash_tmp", agent.dir, ...open], "write"),
    ...each(closed, "read"),
    ...each(denyRead, "deny"),
    ...each(allowRead, "read"),
  };
  // Its proxy knows hosts, and not ports.
  const hosts = [...domains.map((it) => it.replace(/:\d+$/, "")), ...(ports.length ? ["127.0.0.1"] : [])];
  const network = { enabled: true, domains: { ...each(hosts, "allow"), ...each(deniedDomains, "deny") } };
  return {
    default_permissions: profile,
    [`permissions.${profile}`]: { filesystem, network },
    // Without the proxy, every domain is open.
    "features.network_proxy": true,
    "shell_environment_policy.exclude": hiddenEnv,
    "shell_environment_policy.set.BASH_ENV": preambleFile(team, agent),
  };
}

/** Takes back what the agent's config.toml says for a plain `codex`. */
export const NO_SANDBOX: Tree = {
  default_permissions: ":danger-full-access",
  "features.network_proxy": false,
  "shell_environment_policy.set.BASH_ENV": "",
};
