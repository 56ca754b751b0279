// What a lesson is: advice, its evidence, and who it is for. It has no other field, so it can set nothing.

import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import { NAME, normalName } from "../../team/names";
import { type Agent, agentNamed, type Team } from "../../team/team";
import { roleOf } from "../tasks/task";

export const LESSON_STATES = ["proposed", "accepted", "rejected", "retired"] as const;

export interface LessonContent {
  /** One paragraph. */
  text: string;
  evidence: string;
  /** `team`, `@AGENT` or `role:NAME`. */
  for: string;
}

export interface Decision {
  by: string;
  reason: string;
  date: string;
}

export interface Lesson extends LessonContent {
  id: string;
  state: (typeof LESSON_STATES)[number];
  author: string;
  date: string;
  /** Its acceptance or rejection. */
  review: Decision | null;
  retired: Decision | null;
}

export function isFor(audience: string, agent: Agent): boolean {
  return ["team", `@${agent.name}`, `role:${roleOf(agent) ?? ""}`].includes(audience);
}

/** A bare name is a role if an agent has that role, and otherwise an agent. `role:NAME` needs nobody to have it yet. */
export function audienceOf(team: Team, typed: string): string {
  const name = normalName(typed);
  if (name === "team" || name === "all") return "team";
  if (typed.trim().startsWith("@")) return `@${agentNamed(team, name).name}`;
  if (name.startsWith("role:") && NAME.test(name.slice("role:".length))) return name;
  const roles = new Set([...team.agents.values()].flatMap((agent) => roleOf(agent) ?? []));
  if (roles.has(name)) return `role:${name}`;
  if (team.agents.has(name)) return `@${name}`;
  const choices = ["team", "@AGENT", ...roles].join(", ");
  const later = NAME.test(name) ? ` For a role that nobody has yet, write role:${name}.` : "";
  return refuse(`No role or agent is called "${oneLine(typed, 70)}". A lesson is for one of: ${choices}.${later}`);
}
