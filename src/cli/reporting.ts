import type { Command } from "commander";
import { age, headed } from "../base/table";
import { oneLine, printable } from "../base/text";
import { pushback } from "../client/answering";
import { here, teamAt } from "../client/caller";
import { shortId } from "../message/id";
import type { ReportKind } from "../message/report";
import type { Report } from "../verbs/mail/report-form";
import { type BugsOptions, bugs, compose, file, owner } from "../verbs/mail/report-form";
import { action, me, once, repeated, unshield, verb } from "./command";
import { bodyFileFlag, type Limited, limitFlag, page, textOf, type WithBodyFile } from "./flags";
import { answeredResult, sendFlags, sentResult } from "./sending";

const paragraphs = (value: string, earlier?: string): string => (earlier ? `${earlier}\n\n${unshield(value)}` : value);

function reportCommand(command: Command, kind: ReportKind): void {
  command
    .option("--objective <text>", "what you need; the title, unless given", paragraphs)
    .option("--done <text>", "what done looks like", paragraphs)
    .option("--where <place>", "a file, command or input to look at; may be repeated", repeated)
    .option("--run <command>", "run this now, and include its output, exit code and the commit", once)
    .option("--known <text>", "what you know", paragraphs)
    .option("--ruled-out <text>", "what you have ruled out", paragraphs)
    .option("--proposal <text>", "how it might be done; not a patch", paragraphs)
    .option("--issue <url>", "the record in a tracker; with a title, that is a whole report", once)
    .option("--print", "print the Markdown, as for gh issue create, and send nothing")
    .option("--no-dispatch", "wake nobody");
  action<Omit<Report, "to"> & WithBodyFile & { print?: boolean }>(
    sendFlags(command, 'a Markdown report (headings such as "## Objective")'),
    async ([to = "", title, ...more], { bodyFile, print, ...flags }) => {
      const markdown = bodyFile === undefined ? undefined : textOf([], bodyFile);
      // As with email, the first word is the subject and the rest is text.
      const objective = [more.length ? title : "", more.join(" "), flags.objective].filter(Boolean).join("\n\n");
      const report = { ...flags, to, subject: title, objective, markdown };
      if (!print) return sentResult(await file(me(), kind, report));
      const composed = await compose(me(), kind, report);
      return { json: composed, text: printable(composed.body).trimEnd() };
    },
  );
}

export function reportingCommands(program: Command): void {
  reportCommand(
    verb(
      program,
      "bug <@owner|path> [title...]",
      "dispatch a bug report to the owner",
      'bug ../web/src/path.ts "stem() drops all after the first dot" --run "npm test" --done "a.b.ts gives a.b"',
      'bug @web "Crash on upload" --issue https://tracker.example/42',
    ),
    "bug",
  );
  reportCommand(
    verb(
      program,
      "brief <@name> [title...]",
      "dispatch a piece of work, in a bug report's form",
      'brief @docs "Describe --verbose" --where src/cli.ts',
    ),
    "brief",
  );

  action<WithBodyFile>(
    verb(
      program,
      "pushback <id> [question...]",
      "return a report to its sender as needing more",
      'pushback 7k2m9x4q "Which input?"',
    ).addOption(bodyFileFlag("the question")),
    async ([id = "", ...words], { bodyFile }) => answeredResult(await pushback(me(), id, textOf(words, bodyFile))),
  );

  action<BugsOptions & Limited>(
    verb(program, "bugs [@owner]", "list reports, the open ones first", "bugs @web --open")
      .option("--open", "only those that have not ended")
      .addOption(limitFlag()),
    async ([name], options) => {
      const { shown: reports, more } = await page(options.limit, (limit) =>
        bugs(me(), { ...options, limit, owner: name }),
      );
      const rows = reports.map((it) => [
        shortId(it.id),
        it.kind,
        it.state,
        it.owner,
        it.from,
        age(it.date),
        oneLine(it.subject),
      ]);
      return {
        json: reports,
        text: rows.length
          ? headed(["ID", "KIND", "STATE", "OWNER", "FROM", "AGE", "SUBJECT"], rows) + more
          : "No reports.",
      };
    },
  );

  action(
    verb(program, "owner <path>", "show who owns a file or folder", "owner ../web/src/path.ts"),
    async ([typed = ""]) => {
      const found = owner(teamAt(here()), here(), typed);
      return {
        json: found,
        text: `@${found.owner}${found.writers.length ? ` (${found.writers.join(", ")} may write it too)` : ""}`,
      };
    },
  );
}
