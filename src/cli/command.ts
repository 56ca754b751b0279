import { type Command, InvalidArgumentError } from "commander";
import { write } from "../base/terminal";
import { visibleJson } from "../base/text";
import { type Caller, callerAt, here, operatorAt } from "../client/caller";

/** What a command gives: `json` for `--json`, else `text`. */
export interface Result {
  json: unknown;
  text: string;
}

export const me = (): Caller => callerAt(here());
export const operator = (): Caller => operatorAt(here());

// No real argument can hold a NUL.
const SHIELD = "\0";

export function isFlagLike(arg: string): boolean {
  return /^(--|-[a-zA-Z]|--[a-z][a-zA-Z-]*(=.*)?)$/s.test(arg);
}

/** Text that merely starts with a dash, such as a list or front-matter, must not be taken for a flag. */
export function shield(arg: string): string {
  return /^-./s.test(arg) && !isFlagLike(arg) ? SHIELD + arg : arg;
}

export function unshield<T>(value: T): T {
  if (Array.isArray(value)) return value.map(unshield) as T;
  return typeof value === "string" && value.startsWith(SHIELD) ? (value.slice(1) as T) : value;
}

export function verb(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  return parent
    .command(usage)
    .helpCommand(false)
    .description(description)
    .addHelpText("after", `\nExample:\n${examples.map((example) => `  aipass ${example}`).join("\n")}`);
}

export function action<Options = object>(
  command: Command,
  run: (args: string[], options: Options) => Result | Promise<Result>,
): void {
  command.option("--json", "print JSON").action(async () => {
    const { json, ...options } = Object.fromEntries(Object.entries(command.opts()).map(([k, it]) => [k, unshield(it)]));
    const result = await run(unshield(command.args), options as Options);
    const text = json ? visibleJson(result.json) : result.text;
    if (text) write(1, `${text}\n`);
  });
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number, 0 or more.");
  return Number(text);
}

export function seconds(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([smhd]?)$/.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("Give seconds, or a time such as 90s, 15m or 2h.");
  return Number(amount) * ({ m: 60, h: 3600, d: 86_400 }[unit ?? ""] ?? 1);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function once(value: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError("Give it only once.");
  return value;
}
