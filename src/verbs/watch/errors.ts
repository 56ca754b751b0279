import path from "node:path";
import { refuse } from "../../base/errors";
import type { Caller } from "../../client/caller";
import { ask, tell } from "../../client/link";
import type { WakeReport } from "../../features/mail/send";
import type { errorStepRule, errorsRule, reportErrorRule } from "../../features/watch/rules";
import type { ErrorEntry } from "../../features/watch/store";
import { agentNamed, memberNamed } from "../../team/team";
import { setSetting } from "../team/agents";

export const DEFAULT_LOGS = "logs/**/*.log";

export interface Watching {
  agent: string;
  /** Globs from the agent's directory. */
  logs: string[];
}

async function setLogs(operator: Caller, address: string, change: (logs: string[]) => string[]): Promise<Watching> {
  const { name, logs: before } = agentNamed(operator.team, address);
  const logs = [...new Set(change(before))];
  await setSetting(operator, `agents.${name}.logs`, logs.length ? logs : undefined);
  return { agent: name, logs };
}

/** Returns once the watcher stands at the end of the files that are there. */
export function watchLogs(operator: Caller, address: string, globs: string[]): Promise<Watching> {
  if (globs.some((glob) => glob.split(/[\\/]/).includes(".aipass")))
    refuse("Nothing in a .aipass folder is watched. Give a glob for logs outside it.");
  return setLogs(operator, address, (logs) => [...logs, ...(globs.length ? globs : [DEFAULT_LOGS])]);
}

export function unwatchLogs(operator: Caller, address: string): Promise<Watching> {
  return setLogs(operator, address, () => []);
}

export type Reported =
  | (ErrorEntry & { status: "recorded"; dispatched: boolean; wake?: WakeReport[] })
  | { status: "queued"; reason: string };

/** `agent` is responsible if no stack frame says otherwise; the caller, unless given. */
export async function reportError(caller: Caller, text: Buffer, agent?: string): Promise<Reported> {
  if (!text.toString().trim()) refuse("There is no error to report: the input is empty. Pipe the error's text in.");
  const input = { cwd: path.resolve(caller.cwd), agent: agent && memberNamed(caller.team, agent) };
  const result = await tell<typeof reportErrorRule>(caller, "report-error", input, [text]);
  return "answer" in result ? { status: "recorded", ...result.answer } : { status: "queued", reason: result.reason };
}

export function listErrors(
  caller: Caller,
  { owner, limit }: { owner?: string; limit?: number },
): Promise<ErrorEntry[]> {
  return ask<typeof errorsRule>(caller, "errors", { owner: owner && memberNamed(caller.team, owner), limit });
}

export async function showError(caller: Caller, id: string): Promise<ErrorEntry> {
  return (await ask<typeof errorsRule>(caller, "errors", { id }))[0] as ErrorEntry;
}

export function stepError(caller: Caller, id: string, step: "mute" | "unmute" | "resolve"): Promise<ErrorEntry> {
  return ask<typeof errorStepRule>(caller, "error-step", { id, step });
}
