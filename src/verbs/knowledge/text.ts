import { age, headed, table } from "../../base/table";
import { bold } from "../../base/terminal";
import { oneLine, quoted } from "../../base/text";
import type { Decision, Lesson } from "../../features/knowledge/lesson";
import type { RoleChange } from "../../features/knowledge/role-changes";
import { shortId } from "../../message/id";
import { sentText } from "../mail/text";
import type { Proposed } from "./lessons";

export function proposedText({ id, state, author, for: audience, reason, brief }: Proposed): string {
  if (brief) return `The lesson went to the docs' owner as a brief.\n${sentText(brief)}`;
  const what = `lesson ${shortId(id)} from ${author} for ${audience}`;
  if (state === "queued") return `Queued ${what}. It is not proposed yet: ${reason}.`;
  return `Proposed ${what}. Nobody gets it until someone else runs: aipass lesson accept ${shortId(id)} "REASON"`;
}

export function decidedText({ id, state, for: audience }: Lesson): string {
  const effect = state === "accepted" ? ` It is given to ${audience} from the next session on.` : "";
  return `Lesson ${shortId(id)} is ${state}.${effect}`;
}

/** Accepted lessons are whole, since a briefing that has no room for them sends its reader here. */
export function lessonListText(lessons: Lesson[]): string {
  const rows = lessons.map((it) => [shortId(it.id), it.state, `for ${it.for}`, `by ${it.author}`, age(it.date)]);
  const words = ({ state, text }: Lesson): string =>
    quoted(oneLine(text, state === "accepted" ? text.length * 6 : 200));
  return table(rows, (line, row) => `${line}\n${words(lessons[row] as Lesson)}`) || "No lessons.";
}

function decisionLines(verb: string, decision: Decision | null): string[] {
  if (!decision) return [];
  const { by, date, reason } = decision;
  return [`${verb} by ${by}, ${date}${reason ? `:\n${quoted(reason)}` : "."}`];
}

export function lessonText(lesson: Lesson): string {
  const { id, state, for: audience, author, date, text, evidence, review, retired } = lesson;
  return [
    bold(`Lesson ${shortId(id)} (${state}) for ${audience}, by ${author}, ${date}`),
    quoted(text),
    ...(evidence ? [`Evidence:\n${quoted(evidence)}`] : []),
    ...decisionLines(state === "rejected" ? "Rejected" : "Accepted", review),
    ...decisionLines("Retired", retired),
  ].join("\n");
}

export function roleProposedText({ id, agent }: RoleChange): string {
  return `Proposed ${shortId(id)}, and told the operator. ${agent}'s role stays as it is until the operator applies it.`;
}

export function roleChangeText({ id, state, agent, date, text, replaces, reason, review }: RoleChange): string {
  return [
    bold(`Change ${shortId(id)} (${state}) to ${agent}'s identity.md, ${date}`),
    ...(replaces ? [`Takes out:\n${quoted(replaces)}`] : []),
    ...(text ? [`${replaces ? "Puts in its place" : "Adds at the end"}:\n${quoted(text)}`] : []),
    `Why:\n${quoted(reason)}`,
    ...decisionLines(state === "rejected" ? "Rejected" : "Applied", review),
  ].join("\n");
}

export function roleListText(changes: RoleChange[]): string {
  const rows = changes.map((it) => [shortId(it.id), it.state, it.agent, age(it.date), oneLine(it.reason)]);
  return headed(["ID", "STATE", "AGENT", "AGE", "WHY"], rows) || "No proposed changes.";
}
