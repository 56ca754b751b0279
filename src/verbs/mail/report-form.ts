import fs from "node:fs";
import { refuse } from "../../base/errors";
import { realPath, within } from "../../base/files";
import { oneLine } from "../../base/text";
import type { Caller, Place } from "../../client/caller";
import { checkReport, joined, parseReport, type ReportKind, renderReport } from "../../message/report";
import { isGranted } from "../../sandbox/policy";
import { normalName, OPERATOR } from "../../team/names";
import { memberNamed, members, ownerOf, type Team, teamPath } from "../../team/team";
import type { Field, InputOf } from "../fields";
import * as field from "../fields";
import { sendFields } from "./send";

export interface Ownership {
  path: string;
  owner: string;
  /** Other agents whose `writes`, or the team's `shared`, cover it. */
  writers: string[];
}

/** The line and column after a path, as tools print them. */
const POSITION = /(:\d+){1,2}$/;

/** A path that isn't here is tried from the team root. */
function located(team: Team, { cwd }: Place, typed: string): string {
  const file = typed.replace(POSITION, "");
  const [here, fromRoot] = [realPath(file, cwd), realPath(file, team.root)];
  return !fs.existsSync(here) && fs.existsSync(fromRoot) ? fromRoot : here;
}

function withPosition({ root }: Team, target: string, typed: string): string {
  return teamPath(root, target) + (POSITION.exec(typed)?.[0] ?? "");
}

export function owner(team: Team, place: Place, typed: string): Ownership {
  const path = located(team, place, typed);
  const name = ownerOf(team, path)?.name ?? OPERATOR;
  const writers = [...team.agents.values()].filter((agent) => agent.name !== name && isGranted(team, agent, [], path));
  return { path, owner: name, writers: writers.map((agent) => agent.name) };
}

function section(syntax: string, about: string): Field<string, false> {
  const parse = (value: string, earlier?: string): string => (earlier ? `${earlier}\n\n${value}` : value);
  return field.text(`--${syntax} <text>`, about, { parse });
}

export const reportFields = {
  /** `@owner`, or a path whose owner gets it. */
  to: field.text("<@owner|path>"),
  /** The objective's first line unless given. */
  subject: field.text(),
  objective: section("objective", "what you need; the title, unless given"),
  done: section("done", "what done looks like"),
  where: field.typed<string | string[]>(
    field.list("--where <place>", "a file, command or input to look at; may be repeated", { kind: "text" }),
  ),
  /** A shell line to run now. Its output, exit code and the repository's commit are included. */
  run: field.once("--run <command>", "run this now, and include its output, exit code and the commit"),
  known: section("known", "what you know"),
  ruledOut: section("ruled-out", "what you have ruled out"),
  proposal: section("proposal", "how it might be done; not a patch"),
  /** The URL of the record in a tracker. */
  issue: field.once("--issue <url>", "the record in a tracker; with a title, that is a whole report"),
  /** True unless given. */
  dispatch: field.toggle("--no-dispatch", "wake nobody"),
  /** A whole report in Markdown, under headings such as "Objective" and "Where to look". */
  markdown: field.text(),
  ...sendFields,
};

export type Report = InputOf<typeof reportFields>;

function addressee(caller: Caller, to: string): { name: string; where?: string } {
  const { team } = caller;
  const target = located(team, caller, to);
  if (to.startsWith("@") || members(team).includes(normalName(to)) || !(fs.existsSync(target) || /[/\\]/.test(to))) {
    return { name: memberNamed(team, to) };
  }
  // A misspelt path would otherwise go to whoever owns the folder above it.
  if (!fs.existsSync(target))
    refuse(`There is no ${oneLine(target, 300)}, so nothing was sent. Mend the path, or name the @owner.`);
  const name = ownerOf(team, target)?.name ?? OPERATOR;
  if (name === OPERATOR && !within(team.root, target))
    refuse(`${oneLine(target, 300)} is outside the team. Name the @owner.`);
  return { name, where: withPosition(team, target, to) };
}

/** A path that is there is rewritten from the team root, since the reader isn't where the sender was. */
function fromRoot(caller: Caller, text: string): string {
  const target = text.includes("\n") || text.length > 1000 ? "" : located(caller.team, caller, text);
  return target && fs.existsSync(target) ? withPosition(caller.team, target, text) : text;
}

export async function compose(
  caller: Caller,
  kind: ReportKind,
  report: Report,
): Promise<{ to: string; subject: string; body: string }> {
  const { name, where: named } = addressee(caller, report.to);
  if (report.issue && !URL.canParse(report.issue)) refuse("--issue takes the issue's whole URL.");
  const { title, ...written } = parseReport(report.markdown ?? "");
  const places = [named, ...[report.where ?? []].flat().map((it) => it.trim() && fromRoot(caller, it)), report.issue];
  const where = [...new Set(places)].flatMap((it) => (it ? `- ${it}` : [])).join("\n");
  const sections = joined({ ...report, where }, written);
  sections.objective ||= report.subject ?? title;
  checkReport({ ...sections, where: sections.where || report.run });
  const ran = report.run ? await (await import("./evidence")).evidenceOf(caller, report.run) : {};
  const subject = report.subject ?? title ?? oneLine(sections.objective?.trim().split("\n")[0] ?? "");
  return { to: name, subject, body: renderReport(kind, joined(sections, ran)) };
}
