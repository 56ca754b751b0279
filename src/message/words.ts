// What search takes for a word. The mail's index and the scan of notes must agree on it.
import { oneLine } from "../base/text";

/** Scripts that put no spaces between words. Each character is indexed as a word, and found as part of a phrase. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Script=Thai}ー]/gu;

export function spaced(text: string): string {
  return /^[\t-~]*$/.test(text) ? text : text.normalize("NFKC").replace(UNSPACED, " $& ");
}

/** Its words, without case or accents, each after a space. */
function wordsOf(text: string): string {
  const plain = spaced(text)
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "");
  return (plain.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).map((word) => ` ${word}`).join("");
}

/** Whether a text holds every term. A `*` at a term's end matches any ending. */
export function matcher(terms: string[]): (text: string) => boolean {
  const wanted = terms.flatMap((term) => (wordsOf(term) ? wordsOf(term) + (term.endsWith("*") ? "" : " ") : []));
  return (text) => {
    const words = `${wordsOf(text)} `;
    return wanted.every((term) => words.includes(term));
  };
}

/** The line that holds the first term, around that term. */
export function excerpt(body: string, [term = ""]: string[]): string {
  const at = Math.max(0, body.toLowerCase().indexOf(term.replace(/\*$/, "").toLowerCase()));
  const from = Math.max(body.lastIndexOf("\n", at) + 1, at - 40);
  return oneLine(body.slice(from, from + 200).toWellFormed(), 120);
}
