import type { Command } from "commander";
import { pushback } from "../client/answering";
import { callerAt, here, teamAt } from "../client/caller";
import { DEFAULT_LIMIT } from "../client/reading";
import { type BugsOptions, bugs, compose, file, owner, type Report } from "../client/reporting";
import { readCapped } from "../client/sending";
import { shortId } from "../message/id";
import { checkBodySize } from "../message/limits";
import type { ReportKind } from "../message/report";
import { refuse } from "../team/errors";
import { decodeText, oneLine, printable } from "../team/text";
import { action, once, repeated, verb, wholeNumber } from "./command";
import { age, headed } from "./output";
import { answeredResult, sendFlags, sentResult } from "./sending";

const paragraphs = (value: string, earlier?: string): string => (earlier ? `${earlier}\n\n${value}` : value);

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
  action<Omit<Report, "to"> & { bodyFile?: string; print?: boolean }>(
    sendFlags(command, 'a Markdown report, under headings such as "## Objective"; - for standard input'),
    async ([to = "", title, ...more], { bodyFile, print, ...flags }) => {
      const bytes = bodyFile === undefined ? undefined : readCapped(bodyFile === "-" ? 0 : bodyFile, checkBodySize);
      const markdown = bytes && (decodeText(bytes) ?? refuse(`${bodyFile} is not UTF-8 text. Nothing was sent.`));
      // As with email, the first word is the subject and the rest is text.
      const objective = [more.length ? title : "", more.join(" "), flags.objective].filter(Boolean).join("\n\n");
      const report = { ...flags, to, subject: title, objective, markdown };
      if (!print) return sentResult(await file(callerAt(here()), kind, report));
      const composed = await compose(callerAt(here()), kind, report);
      return { json: composed, text: printable(composed.body).trimEnd() };
    },
  );
}

export function reportingCommands(program: Command): void {
  program.commandsGroup("Reports:");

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
      "brief <@agent> [title...]",
      "dispatch a piece of work, in the same form",
      'brief @docs "Describe --verbose" --where src/cli.ts',
    ),
    "brief",
  );

  action(
    verb(
      program,
      "pushback <id> <question...>",
      "return a report to its sender as needing more",
      'pushback 7k2m9x4q "Which input?"',
    ),
    async ([id = "", ...words]) => answeredResult(await pushback(callerAt(here()), id, words.join(" "))),
  );

  action<BugsOptions>(
    verb(program, "bugs [@owner]", "list reports, the open ones first", "bugs @web --open")
      .option("--open", "only those that have not ended")
      .option("--limit <n>", "how many; 0 for all", wholeNumber, DEFAULT_LIMIT),
    async ([name], options) => {
      const reports = await bugs(callerAt(here()), { ...options, owner: name });
      const rows = reports.map((it) => [
        shortId(it.id),
        it.kind,
        it.state,
        it.owner,
        it.from,
        age(it.date),
        oneLine(it.subject),
      ]);
      const more = reports.length === options.limit ? "\nThere may be more; --limit 0 shows all." : "";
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
      const found = await owner(teamAt(here()), here(), typed);
      return {
        json: found,
        text: `@${found.owner}${found.writers.length ? ` (${found.writers.join(", ")} may write it too)` : ""}`,
      };
    },
  );
}
