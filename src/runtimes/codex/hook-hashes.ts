// Codex skips, in silence, any hook whose hash it hasn't been told to trust. So a session that we start brings its
// hooks and their hashes on its command line. That trusts nobody else's, and needs no file that an agent could change.

import { fail } from "../../base/errors";
import type { Tree } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { isOurHook } from "../hook-line";
import { listHooks, willRun } from "./asking";
import { grouped, type Hook } from "./settings";

type State = [key: string, state: Tree];

/** Codex hashes JSON with sorted keys. */
const HASHED = ["async", "command", "event_name", "hooks", "onFailure", "timeout", "type"];

function stateOf(event: string, hook: Hook): State {
  const { createHash } = require("node:crypto") as typeof import("node:crypto");
  const name = event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
  const json = JSON.stringify({ event_name: name, hooks: [{ ...hook, async: false }] }, HASHED);
  const hash = createHash("sha256").update(json).digest("hex");
  return [`/<session-flags>/config.toml:${name}:0:0`, { enabled: true, trusted_hash: `sha256:${hash}` }];
}

/** `settings` with these hooks. Throws unless Codex itself says that it will run them all. */
export function withHooks(setup: AgentSetup, settings: Tree, hooks: Record<string, Hook>): Tree {
  const ours = Object.entries(hooks).map(([event, hook]) => stateOf(event, hook));
  const given = (state: State[]): Tree => ({
    ...settings,
    hooks: { ...grouped(hooks), state: Object.fromEntries(state) },
  });
  const found = listHooks(setup, given(ours));
  if (typeof found === "string") fail(`Codex didn't confirm that it would run the guard: ${found}`);
  if (!ours.every(([key]) => found.some((hook) => hook.key === key && willRun(hook))))
    fail("Codex would skip the guard: a policy allows only managed hooks, or this version trusts hooks differently.");
  // The installed ones would run too, as would those of an agent whose directory holds this one.
  const installed = found.filter(({ source, command }) => source !== "sessionFlags" && isOurHook(command));
  // With no hash, the terminal would ask about them although they are off.
  const off = installed.map(({ key, currentHash }): State => [key, { enabled: false, trusted_hash: currentHash }]);
  return given([...ours, ...off]);
}
