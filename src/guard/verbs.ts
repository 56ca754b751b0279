// Which of aipass's commands are the operator's, and which speak as the caller.

import { commandLists } from "../team/commands";

function wordsOf(args: string[]): string[] {
  return args.filter((arg) => !arg.startsWith("-"));
}

function asksForHelp(args: string[]): boolean {
  const at = args.findIndex((arg) => arg === "--help" || arg === "-h");
  // After `--`, or as the value in `--role --help`, it is only text, and the command runs.
  return at >= 0 && !args.slice(0, at).includes("--") && !/^-(?!-(json|fix)$)[^=]*$/.test(args[at - 1] ?? "");
}

/** The operator's command that these arguments of aipass make, if any. */
export function operatorCommand(args: string[]): string | undefined {
  if (asksForHelp(args)) return undefined;
  const words = wordsOf(args);
  // `hook` is no verb. Only runtimes call it, outside any tool call.
  return [...commandLists().operator, "hook"].find((entry) =>
    entry.split(" ").every((word, i) => (word.startsWith("-") ? args.includes(word) : words[i] === word)),
  );
}

export function isOperatorCommand(args: string[]): boolean {
  return operatorCommand(args) !== undefined;
}

/** The verb, if it acts as whoever calls it. One that is unknown is taken to. */
export function personalVerb(args: string[]): string | undefined {
  const [verb, next = ""] = wordsOf(args);
  if (!verb || asksForHelp(args) || verb === "help" || commandLists().impersonal.includes(verb)) return undefined;
  return verb === "inbox" && /^@?[a-z]/i.test(next) ? undefined : verb;
}
