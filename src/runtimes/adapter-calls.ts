// The part that all adapters share, which runs in the client. `aipass guard` and `aipass hook` decide everything.
// It loads nothing of the package, so that it still refuses once that is gone.

// In a project of ES modules, Pi's loader gives these no default export.
import { type SpawnSyncReturns, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import type { AdapterSetup } from "./adapter";

declare const SETUP: AdapterSetup;

/** In the form of Claude Code's hooks. */
export type Payload = Record<string, unknown>;

// Synchronous, because a client may exit without waiting for the handlers of its last events.
function aipass(verb: string, payload: Payload, flags: string[] = []): SpawnSyncReturns<string> {
  // If the client was started from Claude Code, these would make the hook take it for that session.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("CLAUDE_")));
  const args = [SETUP.bin, verb, "--agent", SETUP.agent, "--team", SETUP.team, ...flags];
  return spawnSync(SETUP.node, args, { env, input: JSON.stringify(payload), encoding: "utf8", timeout: 30_000 });
}

/** A tool that only `reads` fails open, so that a broken install can still be looked at. */
export function refusalOf(payload: Payload, reads: boolean): string | undefined {
  const flags = reads ? ["--fail-open"] : SETUP.run?.trust === "listed" ? ["--listed"] : [];
  const { status, stderr } = aipass("guard", { ...payload, hook_event_name: "PreToolUse" }, flags);
  if (status === 2) return stderr.trim() || SETUP.help;
  return status === 0 || reads ? undefined : SETUP.help;
}

/** What the hook has for the model, if anything. `failed` hears why it has failed. */
export function hook(event: string, payload: Payload, failed?: (why: string) => void): string | undefined {
  const { status, stdout, stderr } = aipass("hook", { ...payload, hook_event_name: event });
  if (status === 2) return stderr.trim();
  if (status !== 0) failed?.(status === 1 && fs.existsSync(SETUP.bin) ? stderr : SETUP.help);
  if (status !== 0 || !stdout) return undefined;
  const answer: { reason?: string; hookSpecificOutput?: { additionalContext?: string } } = JSON.parse(stdout);
  return answer.reason ?? answer.hookSpecificOutput?.additionalContext;
}

/** What makes a command the agent's, and lets it find `aipass`. */
export function commandEnv(PATH = ""): Record<string, string> {
  const others = PATH.split(path.delimiter).filter((dir) => dir && dir !== SETUP.commands);
  return { ...SETUP.identity, PATH: [SETUP.commands, ...others].join(path.delimiter) };
}

/** An installed copy also gets the events of a run, which has its own, and those of an agent further down. */
export function standsBack(launched: string, installedAs: string): boolean {
  if (SETUP.run) return false;
  if (process.env.AIPASS_OWN_ADAPTER === "1") return true;
  for (let dir = launched; dir.startsWith(SETUP.dir + path.sep); dir = path.dirname(dir)) {
    if ([installedAs, ".aipass"].every((file) => fs.existsSync(path.join(dir, file)))) return true;
  }
  return false;
}

/** For `aipass doctor`: answers a payload on stdin as a hook would. */
export function probe(): void {
  const payload: Payload = JSON.parse(fs.readFileSync(0, "utf8"));
  if (payload.hook_event_name !== "PreToolUse") return void fs.writeSync(1, aipass("hook", payload).stdout ?? "");
  const refusal = refusalOf(payload, false);
  fs.writeSync(2, refusal ?? "");
  process.exitCode = refusal ? 2 : 0;
}
