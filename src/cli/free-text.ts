// The shell drops quotes, so a word of someone's text can look just like a flag. Where taking it for one would change
// the text unseen, the command is refused. A command's usage line says where its text is.
import fs from "node:fs";
import type { Command, Option } from "commander";
import { closest, oneLine } from "../base/text";
import { isFlagLike } from "./command";

const TEXT_ARGUMENT = /^[<[](subject|title|body|(?!@|id\.|glob\.|args\.)\w+\.\.\.)[>\]]$/;
/** Flags whose values are meant to hold spaces. */
const TAKES_WORDS = /<(text|title|passage|command|place)>$/;
const AS_TEXT =
  'If it is text, put the flags first, then --, then the text: aipass email @web -- "--json fails" "BODY"';

interface Flag {
  typed: string;
  option?: Option;
  /** How many words that are not flags come before it. */
  at: number;
  /** Only flags lie between it and `--`, so it was set apart from the text. */
  isApart?: boolean;
}

/** Where a command's text starts among its words, and how many words it has when each part is in quotes. */
interface Layout {
  start: number;
  parts: number;
}

function split(command: Command, args: string[]): { words: string[]; flags: Flag[] } {
  const [words, flags]: [string[], Flag[]] = [[], []];
  for (let i = 0; i < args.length; i++) {
    const typed = args[i] ?? "";
    const option = command.options.find(({ long }) => long === typed.split("=")[0]);
    if (isFlagLike(typed)) flags.push({ typed, option, at: words.length });
    else words.push(typed);
    if (typed === "--") {
      const marked = flags.map((flag) => ({ ...flag, isApart: flag.at === words.length }));
      return { words: [...words, ...args.slice(i + 1)], flags: marked };
    }
    if (option?.required && typed === option.long) i++;
  }
  return { words, flags };
}

function layoutOf(command: Command, words: string[]): Layout | undefined {
  const names = command.usage().split(" ").slice(1);
  const parts = names.filter((name) => TEXT_ARGUMENT.test(name)).length;
  if (!parts) return undefined;
  let start = names.slice(0, -parts).filter((name) => name.startsWith("<")).length;
  if (names.some((name) => /^\[@|@\w+\.\.\./.test(name))) while (/^@\S+$/.test(words[start] ?? "")) start++;
  // Each of a search's words stands alone.
  return { start, parts: names.includes("[words...]") ? Number.POSITIVE_INFINITY : parts };
}

function doubtAbout(
  { typed, option, at, isApart }: Flag,
  words: string[],
  { start, parts }: Layout,
): string | undefined {
  const [name = "", value = ""] = typed.split(/=(.*)/s);
  const [given, after] = [words.length - start, words.slice(at)];
  if (typed === "--") {
    return at - start >= parts && (after.length || given > parts)
      ? "'--' stands inside the text, and would be dropped. Put the whole text in quotes."
      : undefined;
  }
  if (typed === "-h" || typed === "--help") {
    const isAsking = given <= 0 || (typed === "--help" && !after.length && given < parts);
    return isAsking ? undefined : `'${typed}' stands among the text. For the help, give it with no text. ${AS_TEXT}`;
  }
  if (/\s/.test(value) && option && !TAKES_WORDS.test(option.flags) && !fs.existsSync(value))
    return `'${oneLine(typed, 60)}' could be a flag or text. If it is a flag, write ${name} "VALUE". ${AS_TEXT}`;
  if (at < start || !after.length || isApart) return undefined;
  const isQuoted = given === parts && after.some((word) => /\s/.test(word));
  if (isQuoted || (at === 0 && given <= parts)) return undefined;
  return `'${oneLine(typed, 60)}' could be a flag or text. If it is a flag, put it last, with any value in quotes. ${AS_TEXT}`;
}

function unknown(command: Command, typed: string): string {
  const known = command.options.flatMap(({ long }) => long ?? []);
  const guess = typed.startsWith("--") && closest(typed.replace(/=.*/s, ""), known);
  return `unknown option '${oneLine(typed, 60)}'. ${guess ? `Did you mean ${guess}? ` : ""}${AS_TEXT}`;
}

/** Fails as commander would, if `args` name a command that takes text, and a flag among them may be part of it. */
export function checkFreeText(command: Command, args: string[]): void {
  const inner = command.commands.find((it) => it.name() === args[0]);
  if (inner) {
    checkFreeText(inner, args.slice(1));
    return;
  }
  const { words, flags } = split(command, args);
  const layout = layoutOf(command, words);
  if (!layout) return;
  const fromFile = flags.some(({ option }) => option?.long === "--body-file") && layout.parts === 2;
  for (const flag of flags) {
    const doubt =
      flag.option || ["--", "-h", "--help"].includes(flag.typed)
        ? doubtAbout(flag, words, fromFile ? { ...layout, parts: 1 } : layout)
        : unknown(command, flag.typed);
    if (doubt) command.error(`error: ${doubt}\nNothing was done.`);
  }
}
