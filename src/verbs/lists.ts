import type { CommandLists } from "../team/commands";
import { type AnyVerb, type Group, isVerb } from "./verb";

export function listsOf(commands: Group[]): CommandLists {
  const verbs = commands.filter(isVerb);
  const under = (word: string): AnyVerb[] => verbs.filter(({ name }) => name.split(" ")[0] === word);
  const firstWords = (...sections: string[]): string[] =>
    commands
      .filter(({ section }) => section && (!sections.length || sections.includes(section)))
      .map(({ name }) => name);
  return {
    operator: verbs.flatMap(({ name, access, input = {} }) =>
      access === "operator"
        ? name
        : Object.values(input).flatMap(({ operatorOnly, syntax }) => (operatorOnly ? `${name} ${syntax}` : [])),
    ),
    impersonal: firstWords().filter(
      (word) => under(word).length && under(word).every(({ access }) => access !== "agent"),
    ),
    allowed: firstWords("daily", "agents", "anyone").filter((word) => !under(word).some((verb) => verb.runsCommands)),
  };
}
