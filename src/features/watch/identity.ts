// What makes two errors one. Pure.

import { hash } from "node:crypto";
import { STATUS_CODES } from "node:http";
import { fingerprint, shapeOf } from "./fingerprint";
import type { LoggedError } from "./parse";
import type { Blame } from "./places";

const STATUS =
  /\b(?:HTTP(?:\/[\d.]+"?)?|status(?:[ _]?code)?|code|(?:failed|responded) with|(?:GET|POST|PUT|PATCH|DELETE) \S{1,300}(?: ->)?)[ :="'(]{1,4}([45]\d\d)\b(?! ?ms)|\bexit(?:ed with)? (?:code|status):? (\d+)/gi;
const STATUS_PHRASE = /\b([45]\d\d):? \(?([A-Z][A-Za-z ]{3,30})/g;
/** A name of the code's, which the fingerprint takes for a value. */
const MISSING =
  /(?:\((?:reading|setting)|[Pp]roperty|attribute|undefined method|(?:Error:|import) name|module(?: named)?|find package|KeyError:|keyword argument) ['"`]([^'"`\d]{1,100})['"`]/g;

function detailsOf(message: string): string[] {
  const named = [...message.matchAll(STATUS_PHRASE)].filter(
    ([, code = "", words = ""]) =>
      words.startsWith(STATUS_CODES[code] ?? "\n") || /^(?:Client|Server) Error/.test(words),
  );
  const matches = [...message.matchAll(STATUS), ...named, ...message.matchAll(MISSING)];
  return [...new Set(matches.map(([, first, second = ""]) => first ?? second))];
}

/** What the error says, less what varies from one time to the next. */
export function wordingOf(
  { message, cause = "", exact }: Pick<LoggedError, "message" | "cause" | "exact">,
  print = fingerprint(message),
): string {
  return JSON.stringify([print, cause && shapeOf(cause), exact ? message : detailsOf(`${message}\n${cause}`)]);
}

/** Where there is no frame, the program that printed it tells errors apart, but not which copy of that program. */
export function idOf(
  wording: string,
  { test, source, status }: LoggedError,
  owner: string,
  blame: Blame | undefined,
): string {
  const place = blame ? [blame.file, blame.name] : source?.replace(/[-_.]?[A-Za-z]*\d.*$/, "");
  const failed = test && (blame?.isOutermost ?? true) ? test : "";
  return hash("sha256", JSON.stringify([wording, owner, place, failed, status])).slice(0, 10);
}

/** Messages that differ only in numbers and ids are one variant. */
export function variantOf(message: string): string {
  return message.replace(/[\w-]+/g, (word) => (/\d/.test(word) ? "*" : word));
}
