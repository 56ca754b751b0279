import { headed } from "../../base/table";
import { count, oneLine } from "../../base/text";
import { teamPath } from "../../team/team";
import * as field from "../fields";
import { defineVerb } from "../verb";
import { type Imported, importInstall } from "./import";

const MAX_SKIPPED = 50;

function tasksText(added: number, dryRun: boolean): string {
  const what = `${count(added, "task")} from open todos`;
  return dryRun
    ? `Would add ${what}.`
    : `Added ${what}: see \`aipass task list\`. To start one: aipass task assign ID @NAME "Begin"`;
}

function importedText({ dryRun, agents, mail, tasks, skipped }: Imported, root: string): string {
  const shown = (file: string): string => oneLine(teamPath(root, file), 300);
  const added = agents.filter((agent) => agent.added);
  const notes = agents.reduce((sum, agent) => sum + agent.notes, 0);
  const what = `${count(added.length, "agent")}, ${count(notes, "note")} and ${count(mail.added, "message")}`;
  const rows = added.map((it) => [`${it.name}${it.manager ? " (manager)" : ""}`, shown(it.dir), shown(it.source)]);
  const renamed = agents.filter((agent) => agent.renamedFrom);
  const had = `${count(agents.length - added.length, "agent")} and ${count(mail.known, "message")}`;
  return [
    dryRun ? `Would import ${what}. Nothing was changed.` : `Imported ${what}. Nobody was woken.`,
    ...(added.length < agents.length ? [`The team already has ${had}.`] : []),
    ...(tasks.added ? [tasksText(tasks.added, dryRun)] : []),
    ...renamed.map(
      (it) => `The name @${it.renamedFrom} is reserved here, so that agent is @${it.name}, in its mail too.`,
    ),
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

export const importVerbs = [
  defineVerb({
    name: "import",
    access: "operator",
    section: "setup",
    about: "copy in an AIPass install's agents, memory and mail",
    examples: ["import ~/AIPass --dry-run"],
    input: {
      dir: field.text("<folder>"),
      dryRun: field.toggle("--dry-run", "say what would be imported and skipped, and change nothing"),
    },
    run: (operator, { dir, dryRun = false }) => importInstall(operator, dir, dryRun),
    text: (imported, _, { team }) => importedText(imported, team.root),
    method: (dir: string, options?: { dryRun?: boolean }) => ({ ...options, dir }),
  }),
];
