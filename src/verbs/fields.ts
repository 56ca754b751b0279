// The fields of a verb's input. They are plain data, because every command builds them as it starts.

import { misuse, refuse } from "../base/errors";
import { readCapped } from "../base/input";
import { DEFAULT_LIMIT } from "../base/limit";
import { isTerminal, warn } from "../base/terminal";
import { decodeText } from "../base/text";
import { parseDuration } from "../base/time";
import type { Caller } from "../client/caller";
import { PRIORITIES } from "../message/format";
import { checkBodySize } from "../message/limits";

/** `syntax` is how the command line takes it: `<id>`, `[text...]` or `--owner <@name>`. With none, it doesn't. */
export interface Field<Value = unknown, Required extends boolean = boolean> {
  /** What an MCP client or the page must send. `files` are paths. */
  kind: "text" | "list" | "files" | "toggle" | "count" | "seconds" | "numbers" | "other";
  required: Required;
  syntax?: string;
  about?: string;
  choices?: readonly string[];
  /** Its value on the command line unless it is given, and how the help shows that. */
  fallback?: [value: number, shown?: string];
  conflicts?: string[];
  /** With this flag, the command is the operator's. */
  operatorOnly?: boolean;
  /** Reads one use of a flag. It throws to refuse. */
  parse?(typed: string, earlier: never): unknown;
  /** How many of the remaining words an argument takes, if its syntax doesn't say. */
  take?(words: string[], caller: Caller): number;
  /** Further flags that give the same field. */
  flags?: Field[];
  /** Makes an argument's value from its words and from the command's flags. */
  read?(words: string[], flags: { bodyFile?: string; reason?: string }): Value | undefined;
}

export type Fields = Record<string, Field>;

type ValueOf<F> = F extends Field<infer Value> ? Value : never;

export type InputOf<F extends Fields> = {
  [Key in keyof F as F[Key]["required"] extends true ? Key : never]: ValueOf<F[Key]>;
} & { [Key in keyof F as F[Key]["required"] extends true ? never : Key]?: ValueOf<F[Key]> };

type Made<Value, Syntax> = Field<Value, Syntax extends `<${string}` ? true : false>;
type More<Value> = Partial<Omit<Field<Value>, "required">>;
type Maker<Value> = <const Syntax extends string = "">(
  syntax?: Syntax,
  about?: string,
  more?: More<Value>,
) => Made<Value, Syntax>;

function maker<Value>(kind: Field["kind"], parse?: Field["parse"]): Maker<Value> {
  return (syntax, about, more) => ({
    kind,
    required: !!syntax?.startsWith("<") as never,
    syntax,
    about,
    parse,
    ...more,
  });
}

function parseOnce(value: string, earlier?: string): string {
  return earlier === undefined ? value : misuse("Give it only once.");
}

function parseCount(typed: string): number {
  return /^\d{1,15}$/.test(typed) ? Number(typed) : misuse("Give a whole number, 0 or more.");
}

function parseSeconds(typed: string): number {
  return parseDuration(typed) ?? misuse("Give seconds, or a time such as 90s, 15m or 2h.");
}

/** The words of an argument are joined, and the last of several flags counts. */
export const text = maker<string>("text");
/** A flag that is refused if it is repeated. */
export const once = maker<string>("text", parseOnce);
export const list = maker<string[]>("list", (value, earlier: string[] = []) => [...earlier, value]);
export const commaList = maker<string[]>("list", (value, earlier: string[] = []) => [
  ...earlier,
  ...value.split(",").map((it) => it.trim()),
]);
export const toggle = maker<boolean>("toggle");
export const count = maker<number>("count", parseCount);
export const seconds = maker<number>("seconds", parseSeconds);

export function choice<const Choice extends string>(
  choices: readonly Choice[],
  syntax?: string,
  about?: string,
): Field<Choice, false> {
  return { kind: "text", required: false, syntax, about, choices };
}

/** A field whose type in the library is more than its kind says. */
export function typed<Value>(field: Partial<Field> = {}): Field<Value, false> {
  return { kind: "other", ...field, required: false } as Field<Value, false>;
}

export function required<Value>(field: Field<Value>): Field<Value, true> {
  return { ...field, required: true };
}

// The flags that several commands take, so that each has one name and one meaning.

export const full = toggle("--full", "cut nothing");
export const priority = choice(PRIORITIES, "--priority <priority>", "how urgent it is");
export const signal = typed<AbortSignal>();

export function limit(fallback = DEFAULT_LIMIT): Field<number, false> {
  return count("--limit <n>", "how many; 0 for all", { fallback: [fallback] });
}

export function timeout(fallback: number): Field<number, false> {
  return seconds("--timeout <time>", "how long to wait: seconds, or 15m, 2h", { fallback: [fallback] });
}

export function since(fallback = ""): Field<string, false> {
  return text("--since <time>", `from this time on: 2h, 3d, or a date${fallback && ` (default: ${fallback})`}`);
}

export function bodyFile(what = "the text"): Field<string, false> {
  return once("--body-file <file>", `take ${what} from a file, or with - from standard input`);
}

/** A command's text: its last arguments, or what --body-file holds. */
export function readBody(words: string[], file?: string, { checkSize = checkBodySize, exact = false } = {}): string {
  if (words.join() === "-") misuse("To take the text from standard input, use --body-file -.");
  if (file === undefined) return words.join(" ");
  if (words.length) misuse("Give the text as an argument or with --body-file, not both. Nothing was done.");
  if (file === "-" && isTerminal(0)) warn("Type the text, then Ctrl-D.");
  const bytes = readCapped(file === "-" ? 0 : file, checkSize);
  const wayOut = exact ? "Convert it, or send it with --attach" : "Save it as UTF-8";
  return decodeText(bytes, { exact }) ?? refuse(`${file} is not UTF-8 text. ${wayOut}. Nothing was done.`);
}

const reasonFlag = once("--reason <text>", "why; or give it after the id");
const withReason = (words: string[], flag?: string): string[] => (flag ? [...words, flag] : words);

/** The last arguments, or --body-file. If they are called `reason`, --reason gives them too. */
export function body(syntax: `[${string}`, what?: string, checkSize = checkBodySize): Field<string, false> {
  return text(syntax, "", {
    flags: [...(syntax === "[reason...]" ? [reasonFlag] : []), bodyFile(what)],
    take: (words) => words.length,
    read: (words, flags) => readBody(withReason(words, flags.reason), flags.bodyFile, { checkSize }),
  });
}

export const reason = text("[reason...]", "", {
  flags: [reasonFlag],
  read: (words, flags) => withReason(words, flags.reason).join(" "),
});

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) misuse("Give a port, from 0 to 65535.");
  return Number(text);
}
