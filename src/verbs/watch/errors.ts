import path from "node:path";
import { misuse, refuse } from "../../base/errors";
import { readCapped, readLines } from "../../base/input";
import { age, headed, table } from "../../base/table";
import { isTerminal, write } from "../../base/terminal";
import { count, lines, loggedText, oneLine, printable, quoted } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask, tell } from "../../client/link";
import type { errorStepRule, errorsRule, RecordedError, reportErrorRule } from "../../features/watch/rules";
import type { ErrorDetails, ErrorEntry } from "../../features/watch/store";
import { NOTICE_WORDS, stateWord } from "../../features/watch/words";
import { shortId } from "../../message/id";
import { checkErrorSize, checkLineSize } from "../../message/limits";
import { agentNamed, memberNamed } from "../../team/team";
import * as field from "../fields";
import { wakeLines } from "../mail/text";
import { setSetting } from "../team/agents";
import { byId, defineGroup, defineVerb, type Verb } from "../verb";

const LISTED = 20;
const DEFAULT_LOGS = "logs/**/*.log";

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
function watchLogs(operator: Caller, address: string, globs: string[]): Promise<Watching> {
  if (globs.some((glob) => glob.split(/[\\/]/).includes(".aipass")))
    refuse("Nothing in a .aipass folder is watched. Give a glob for logs outside it.");
  return setLogs(operator, address, (logs) => [...logs, ...(globs.length ? globs : [DEFAULT_LOGS])]);
}

export type Reported =
  (RecordedError & { status: "recorded"; errors: RecordedError[] }) | { status: "queued"; reason: string };

/** `agent` is responsible if no stack frame says otherwise; the caller, unless given. */
async function reportError(caller: Caller, text: Buffer, agent?: string): Promise<Reported> {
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

export async function showError(caller: Caller, id: string): Promise<ErrorDetails> {
  return (await ask<typeof errorsRule>(caller, "errors", { id }))[0] as ErrorDetails;
}

function standardInput(): 0 {
  return isTerminal(0) ? misuse("It reads standard input: pipe the text in.") : 0;
}

/** Prints as it reads, so that a log of any length takes little memory. */
async function printFingerprints(json: boolean): Promise<undefined> {
  const { fingerprint } = await import("../../features/watch/fingerprint");
  let begun = false;
  try {
    for (const lines of readLines(standardInput(), checkLineSize)) {
      const prints = lines.map((line) => fingerprint(line));
      const text = json ? `${begun ? "," : "["}${JSON.stringify(prints).slice(1, -1)}` : `${prints.join("\n")}\n`;
      begun = true;
      if (!write(1, text)) return;
    }
    if (json && !begun) write(1, "[]\n");
  } finally {
    if (json && begun) write(1, "]\n");
  }
}

function recordedText({ id, owner, count: times, state, dispatched, wake }: RecordedError): string {
  const told = dispatched ? "a report was made" : `no report was sent (it is ${state})`;
  return lines(`Error ${id} is ${owner}'s, seen ${count(times, "time")}; ${told}.`, wakeLines(wake));
}

function errorText(error: ErrorDetails): string {
  const rows = [
    ["Id:", `${error.id} (${error.state})`],
    ...(error.reopened ? [["Reopened:", error.reopened]] : []),
    ["Owner:", error.owner],
    ["Seen:", `${count(error.count, "time")}, from ${error.first} to ${error.last}`],
    ...(error.file ? [["File:", oneLine(error.file, 300)]] : []),
    ["From:", error.log ? oneLine(error.log, 300) : `a report by ${error.source}`],
    ...(error.report ? [["Report:", shortId(error.report)]] : []),
    ...error.notices.map(({ step, to, date }) => [`${NOTICE_WORDS[step]}:`, `${to}, at ${date}`]),
  ];
  const variants = error.variants.length > 1 ? `\n\nGrouped as this one:\n${quoted(error.variants.join("\n"))}` : "";
  return `${table(rows)}\n\n${quoted(error.sample)}${variants}`;
}

const idField = { id: field.text("<id>") };

function stepVerb<Step extends "mute" | "unmute" | "resolve">(
  step: Step,
  about: string,
): Verb<`errors ${Step}`, typeof idField, ErrorEntry, ErrorEntry, typeof byId> {
  return {
    name: `errors ${step}`,
    access: "agent",
    about,
    examples: [`errors ${step} 3fa91c07`],
    input: idField,
    run: (caller, { id }) => ask<typeof errorStepRule>(caller, "error-step", { id, step }),
    text: ({ id, state }) => `Error ${id} is ${state}.`,
    method: byId,
    page: {},
  };
}

function errorRow(error: ErrorEntry): string[] {
  const { id, owner, count, last, message } = error;
  return [id, stateWord(error), owner, String(count), age(last), loggedText(message, 100)];
}

export const verbs = [
  defineGroup({
    name: "errors",
    section: "agents",
    about: "watch logs, and send each error to the code's owner",
    examples: ["errors watch @api"],
  }),
  defineVerb({
    name: "errors watch",
    access: "operator",
    about: `watch logs from now on; globs start in its directory (default: ${DEFAULT_LOGS})`,
    examples: ["errors watch @api 'var/*.log'"],
    input: { agent: field.text("<@agent>"), globs: field.list("[glob...]") },
    run: (operator, { agent, globs = [] }) => watchLogs(operator, agent, globs),
    text: ({ logs, agent }) =>
      `Watching ${printable(logs.join(", "))} in ${agent}'s directory. Each new error is dispatched to its owner.`,
    method: (agent: string, ...globs: string[]) => ({ agent, globs }),
  }),
  defineVerb({
    name: "errors unwatch",
    access: "operator",
    about: "stop watching an agent's logs",
    examples: ["errors unwatch @api"],
    input: { agent: field.text("<@agent>") },
    run: (operator, { agent }) => setLogs(operator, agent, () => []),
    text: ({ agent }) => `${agent}'s logs are not watched.`,
    method: (agent: string) => ({ agent }),
  }),
  defineVerb({
    name: "errors report",
    access: "agent",
    about: "take the errors in standard input; @agent owns those that no stack frame places",
    examples: ["errors report < crash.txt"],
    input: { agent: field.text("[@agent]"), text: field.typed<string | Buffer>() },
    run: (caller, { text = "", agent }) => reportError(caller, Buffer.from(text), agent),
    text(result) {
      if (result.status === "queued") return "Queued. It waits in the outbox.";
      const more = result.errors.length - LISTED;
      const rest = more > 0 && `${more} more are recorded. See \`aipass errors list\`.`;
      return lines(...result.errors.slice(0, LISTED).map(recordedText), rest);
    },
    warnings: (result) => [result.status === "queued" && `Warning: not recorded yet: ${result.reason}.`],
    terminal: (_, input, { usual }) => usual({ ...input, text: readCapped(standardInput(), checkErrorSize) }),
    method: (text: string, options?: { agent?: string }) => ({ ...options, text }),
  }),
  defineVerb({
    name: "errors list",
    access: "agent",
    about: "list errors, newest first",
    examples: ["errors list @web"],
    input: { owner: field.text("[@owner]"), limit: field.limit() },
    run: listErrors,
    paged: true,
    text: (errors) =>
      headed(["ID", "STATE", "OWNER", "COUNT", "LAST", "MESSAGE"], errors.map(errorRow)) || "No errors.",
    method: true,
  }),
  defineVerb({
    name: "errors show",
    access: "agent",
    about: "show an error: who was told, a sample and its variants",
    examples: ["errors show 3fa91c07"],
    input: idField,
    run: (caller, { id }) => showError(caller, id),
    text: errorText,
    method: byId,
  }),
  stepVerb("mute", "go on counting it, but tell nobody"),
  stepVerb("unmute", "tell its owner when it next comes"),
  stepVerb("resolve", "mark it fixed; it is reopened if it returns"),
  defineVerb({
    name: "errors fingerprint",
    access: "anyone",
    about: "print a fingerprint for each line of standard input",
    examples: ["errors fingerprint < messages.txt"],
    terminal: (_, __, { json }) => printFingerprints(json),
  }),
];
