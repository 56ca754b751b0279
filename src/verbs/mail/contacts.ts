import { table } from "../../base/table";
import { oneLine, printable } from "../../base/text";
import { OPERATOR } from "../../team/names";
import type { Team } from "../../team/team";
import { defineVerb } from "../verb";
import { dirText } from "./text";

/** Someone who can be written to. */
export interface Contact {
  name: string;
  role: string;
  /** The directory that it owns. The operator's is the team root. */
  dir: string;
  manager: boolean;
}

function contacts(team: Team): Contact[] {
  const agents = [...team.agents.values()].map(({ name, role, dir, manager }) => ({ name, role, dir, manager }));
  return [...agents, { name: OPERATOR, role: "the human", dir: team.root, manager: false }];
}

export interface Identity extends Contact {
  team: string;
  root: string;
}

export const verbs = [
  defineVerb({
    name: "contacts",
    access: "anyone",
    section: "daily",
    about: "list who can be written to, and what each owns",
    examples: ["contacts"],
    run: ({ team }) => contacts(team),
    text: (found, _, { team }) =>
      table(
        found.map(({ name, dir, role, manager }) => [
          `@${name}`,
          name === OPERATOR ? "everything else" : dirText(team.root, dir),
          `${manager ? "(manager) " : ""}${oneLine(role)}`,
        ]),
      ),
    method: true,
    tool: { about: "List who owns what.", fields: [] },
  }),
  defineVerb({
    name: "whoami",
    access: "anyone",
    section: "daily",
    about: "show who your mail is from",
    examples: ["whoami"],
    run({ team, name }): Identity {
      const me = contacts(team).find((contact) => contact.name === name) as Contact;
      return { ...me, team: team.config.name, root: team.root };
    },
    text: ({ name, team, dir }) => `${name} in team ${team} (${printable(dir)})`,
    method: true,
    tool: { about: "Show your name.", fields: [] },
  }),
];
