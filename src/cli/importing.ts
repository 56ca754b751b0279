import type { Command } from "commander";
import { headed } from "../base/table";
import { count, oneLine } from "../base/text";
import { here, operatorAt } from "../client/caller";
import { teamPath } from "../team/team";
import { type Imported, type ImportOptions, importInstall } from "../verbs/import/import";
import { action, verb } from "./command";

const MAX_SKIPPED = 50;

function importedText({ dryRun, agents, mail, skipped }: Imported, root: string): string {
  const shown = (file: string): string => oneLine(teamPath(root, file), 300);
  const added = agents.filter((agent) => agent.added);
  const notes = agents.reduce((sum, agent) => sum + agent.notes, 0);
  const what = `${count(added.length, "agent")}, ${count(notes, "note")} and ${count(mail.added, "message")}`;
  const rows = added.map((it) => [`${it.name}${it.manager ? " (manager)" : ""}`, shown(it.dir), shown(it.source)]);
  const had = `${count(agents.length - added.length, "agent")} and ${count(mail.known, "message")}`;
  return [
    dryRun ? `Would import ${what}. Nothing was changed.` : `Imported ${what}. Nobody was woken.`,
    ...(added.length < agents.length ? [`The team already has ${had}.`] : []),
    ...(rows.length ? [headed(["AGENT", "DIRECTORY", "IN AIPASS"], rows)] : []),
    ...(skipped.length ? [`Skipped ${skipped.length}:`] : []),
    ...skipped
      .slice(0, MAX_SKIPPED)
      .map(({ path, item, reason }) => `  ${shown(path)}${item ? ` (${item})` : ""}: ${oneLine(reason, 400)}`),
    ...(skipped.length > MAX_SKIPPED ? [`  ${skipped.length - MAX_SKIPPED} more: add --json.`] : []),
    ...(rows.length && !dryRun
      ? [
          "Read each .aipass/identity.md: in AIPass, agents could edit their own.",
          "When you leave AIPass, give each agent its code: copy its identity.md and memory/ to OLD/.aipass/, then `aipass agent set NAME --dir OLD`.",
        ]
      : []),
  ].join("\n");
}

export function importCommands(program: Command): void {
  action<ImportOptions>(
    verb(
      program,
      "import <folder>",
      "copy in an AIPass install's agents, memory and mail",
      "import ~/AIPass --dry-run",
    ).option("--dry-run", "say what would be imported and skipped, and change nothing"),
    async ([dir = ""], options) => {
      const operator = operatorAt(here());
      const json = await importInstall(operator, dir, options);
      return { json, text: importedText(json, operator.team.root) };
    },
  );
}
