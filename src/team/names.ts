export const OPERATOR = "operator";
/** The sender of the system's own notices. */
export const SYSTEM = "aipass";

// No double dash: it separates the parts of a message's file name.
export const NAME = /^(?=.{1,64}$)[a-z0-9]+([.-][a-z0-9]+)*$/;
export const NAME_RULE = "lower-case letters and digits, with single dots or dashes between them, 64 at most";
export const RESERVED = [OPERATOR, SYSTEM, "all", "team", "constructor", "prototype"];

/** `@Web` and `web` both mean `web`. */
export function normalName(address: string): string {
  return address.trim().replace(/^@/, "").toLowerCase();
}

/** A name made of a folder's, if that has a letter or digit to make it of. */
export function nameFrom(text: string): string | undefined {
  const words = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 64).replace(/-$/, "");
}
