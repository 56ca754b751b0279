// Commander suggests by spelling, which turns `send` into `sent`. These are suggested by meaning.
import type { Command } from "commander";

/** Words that people try, and the commands that they may mean. */
const MEANT: [tried: string, meant: string][] = [
  ["send mail message msg write tell", "email dispatch"],
  ["read show open cat get", "view show"],
  ["list ls mail messages check unread", "inbox list"],
  ["answer respond", "reply"],
  ["done archive finish complete", "close done"],
  ["rm delete", "remove"],
  ["new create", "add"],
  ["find grep", "search"],
  ["who agents team", "contacts"],
];

/** Fails as commander would, if `args` name such a word where a command belongs. */
export function suggestByMeaning(parent: Command, [word = "", ...rest]: string[]): void {
  const named = (name: string): Command | undefined => parent.commands.find((it) => it.name() === name);
  const known = named(word);
  const meant = MEANT.flatMap(([tried, names]) => (tried.split(" ").includes(word) ? names.split(" ") : []));
  const guesses = meant.filter(named).join(" or ");
  if (known) suggestByMeaning(known, rest);
  else if (guesses) parent.error(`error: unknown command '${word}'\n(Did you mean ${guesses}?)`);
}
