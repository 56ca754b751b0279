// The flags that several commands take, so that each has one name and one meaning.
import { Option } from "commander";
import { misuse, refuse } from "../base/errors";
import { readCapped } from "../base/input";
import { DEFAULT_LIMIT, upTo } from "../base/limit";
import { moreLine } from "../base/table";
import { dim, isTerminal, warn } from "../base/terminal";
import { decodeText } from "../base/text";
import { PRIORITIES } from "../message/format";
import { checkBodySize } from "../message/limits";
import { DEFAULT_WAIT_S } from "../verbs/mail/waiting";
import { once, seconds, wholeNumber } from "./command";

export interface Limited {
  limit: number;
}

export interface WithBodyFile {
  bodyFile?: string;
}

export function limitFlag(limit = DEFAULT_LIMIT): Option {
  return new Option("--limit <n>", "how many; 0 for all").argParser(wholeNumber).default(limit);
}

export function fullFlag(): Option {
  return new Option("--full", "cut nothing");
}

export function priorityFlag(): Option {
  return new Option("--priority <priority>", "how urgent it is").choices(PRIORITIES);
}

export function sinceFlag(unlessGiven = ""): Option {
  return new Option(
    "--since <time>",
    `from this time on: 2h, 3d, or a date${unlessGiven && ` (default: ${unlessGiven})`}`,
  );
}

export function timeoutFlag(unlessGiven = DEFAULT_WAIT_S): Option {
  return new Option("--timeout <time>", "how long to wait: seconds, or 15m, 2h")
    .argParser(seconds)
    .default(unlessGiven);
}

export function bodyFileFlag(what = "the text"): Option {
  return new Option("--body-file <file>", `take ${what} from a file, or with - from standard input`).argParser(once);
}

export function reasonFlag(): Option {
  return new Option("--reason <text>", "why; or give it after the id").argParser(once);
}

export function reasonOf(words: string[], flag?: string): string {
  return [...words, ...(flag ? [flag] : [])].join(" ");
}

/** A command's text: its last arguments, or the bytes of --body-file. */
export function bodyOf(words: string[], bodyFile?: string, checkSize = checkBodySize): string | Buffer {
  if (words.join() === "-") misuse("To take the text from standard input, use --body-file -.");
  if (bodyFile === undefined) return words.join(" ");
  if (words.length) misuse("Give the text as an argument or with --body-file, not both. Nothing was done.");
  if (bodyFile === "-" && isTerminal(0)) warn("Type the text, then Ctrl-D.");
  return readCapped(bodyFile === "-" ? 0 : bodyFile, checkSize);
}

export function textOf(words: string[], bodyFile?: string, checkSize = checkBodySize): string {
  const body = bodyOf(words, bodyFile, checkSize);
  if (typeof body === "string") return body;
  return decodeText(body) ?? refuse(`${bodyFile} is not UTF-8 text. Save it as UTF-8. Nothing was done.`);
}

/** Asks for one more than is wanted, to know whether to say that there are more. */
export async function page<T>(
  limit: number,
  get: (limit: number) => Promise<T[]>,
): Promise<{ shown: T[]; more: string }> {
  const found = await get(limit && limit + 1);
  const shown = upTo(found, limit);
  return { shown, more: found.length > shown.length ? dim(`\n${moreLine()}`) : "" };
}
