import { age, headed } from "../../base/table";
import { oneLine, printable } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask, tell } from "../../client/link";
import type { pushbackRule, ReportEntry, reportsRule } from "../../features/mail/reports";
import { idPart, shortId } from "../../message/id";
import type { ReportKind } from "../../message/report";
import { memberNamed } from "../../team/team";
import * as field from "../fields";
import { defineVerb, type Verb } from "../verb";
import { answered, type Ending, resolve } from "./answering";
import { compose, owner, type Report, reportFields } from "./report-form";
import { type Sent, send } from "./send";
import { answeredText, sentText, sentWarnings } from "./text";

const commandFields = {
  ...reportFields,
  words: field.list("[title...]"),
  print: field.toggle("--print", "print the Markdown, as for gh issue create, and send nothing"),
  bodyFile: field.bodyFile('a Markdown report (headings such as "## Objective")'),
};

type ReportVerb<Kind extends string> = Verb<Kind, typeof commandFields, Sent, Sent, (report: Report) => Report>;

function reportVerb<Kind extends ReportKind>(kind: Kind, more: Partial<ReportVerb<Kind>>): ReportVerb<Kind> {
  return {
    name: kind,
    access: "agent",
    runsCommands: true,
    input: commandFields,
    async run(caller, report) {
      const { to, subject, body } = await compose(caller, kind, report);
      return send(caller, { to: [to], subject, kind, dispatch: report.dispatch ?? true }, { ...report, body });
    },
    text: sentText,
    warnings: sentWarnings,
    async terminal(caller, { words: [subject, ...rest] = [], print, bodyFile, ...flags }, { usual }) {
      const markdown = bodyFile === undefined ? undefined : field.readBody([], bodyFile);
      // As with email, the first word is the subject and the rest is text.
      const objective = [rest.length ? subject : "", rest.join(" "), flags.objective].filter(Boolean).join("\n\n");
      const report = { ...flags, subject, objective, markdown };
      if (!print) return usual(report);
      const json = await compose(caller, kind, report);
      return { json, text: printable(json.body).trimEnd() };
    },
    method: (report) => report,
    ...more,
  };
}

function reportRow({ id, kind, state, owner, from, date, subject }: ReportEntry): string[] {
  return [shortId(id), kind, state, owner, from, age(date), oneLine(subject)];
}

export function listReports(
  caller: Caller,
  { owner, open, limit }: { owner?: string; open?: boolean; limit?: number },
): Promise<ReportEntry[]> {
  return ask<typeof reportsRule>(caller, "reports", { owner: owner && memberNamed(caller.team, owner), open, limit });
}

export const verbs = [
  reportVerb("bug", {
    section: "daily",
    about: "dispatch a bug report to the owner",
    examples: [
      'bug ../web/src/path.ts "stem() drops all after the first dot" --run "npm test" --done "a.b.ts gives a.b"',
      'bug @web "Crash on upload" --issue https://tracker.example/42',
    ],
    tool: {
      about: "Dispatch a bug. to: @owner or a path. where: files or a command.",
      fields: ["to", "objective", "where", "done", "known", "proposal"],
      required: ["objective"],
    },
  }),
  reportVerb("brief", {
    section: "agents",
    about: "dispatch a piece of work, in a bug report's form",
    examples: ['brief @docs "Describe --verbose" --where src/cli.ts'],
    input: { ...commandFields, to: field.text("<@name>") },
  }),
  defineVerb({
    name: "pushback",
    access: "agent",
    section: "agents",
    about: "return a report to its sender as needing more",
    examples: ['pushback 7k2m9x4q "Which input?"'],
    input: { id: field.text("<id>"), question: field.body("[question...]", "the question") },
    run: async (caller, { id, question = "" }) =>
      answered(await tell<typeof pushbackRule>(caller, "pushback", { id: idPart(id), question })),
    text: answeredText,
    method: (id: string, question: string) => ({ id, question }),
    tool: { about: "Return a report as needing more.", fields: ["id", "question"], required: ["question"] },
  }),
  // On the command line, this is `close` with --fixed, --wontfix or --duplicate.
  defineVerb({
    name: "resolve",
    access: "agent",
    input: {
      id: field.required(field.text()),
      as: field.required(field.choice(["fixed", "wontfix", "duplicate"])),
      ref: field.text(),
      note: field.text(),
    },
    run: resolve,
    text: answeredText,
    method: (id: string, how: Ending) => ({ ...how, id }),
    page: {},
    tool: { about: "End a report. ref: commit or id.", fields: ["id", "as", "ref", "note"] },
  }),
  defineVerb({
    name: "bugs",
    access: "agent",
    section: "agents",
    about: "list reports, the open ones first",
    examples: ["bugs @web --open"],
    input: {
      owner: field.text("[@owner]"),
      open: field.toggle("--open", "only those that have not ended"),
      limit: field.limit(),
    },
    run: listReports,
    paged: true,
    text: (reports) =>
      headed(["ID", "KIND", "STATE", "OWNER", "FROM", "AGE", "SUBJECT"], reports.map(reportRow)) || "No reports.",
    method: true,
  }),
  defineVerb({
    name: "owner",
    access: "anyone",
    section: "agents",
    about: "show who owns a file or folder",
    examples: ["owner ../web/src/path.ts"],
    input: { path: field.text("<path>") },
    run: (caller, { path }) => owner(caller.team, caller, path),
    text: ({ owner, writers }) => `@${owner}${writers.length ? ` (${writers.join(", ")} may write it too)` : ""}`,
    method: (path: string) => ({ path }),
  }),
];
