import type { Command } from "commander";
import { age, headed, table } from "../base/table";
import { yellow } from "../base/terminal";
import { count, oneLine, printable } from "../base/text";
import { here, teamAt } from "../client/caller";
import { shortId } from "../message/id";
import { recordedInstall } from "../team/install";
import type { Machine } from "../team/machines";
import { OPERATOR } from "../team/names";
import { teamPaths } from "../team/paths";
import type { Team } from "../team/team";
import { teamPath } from "../team/team";
import type { Status } from "../verbs/team/status";
import { contacts, type Identity, status, whoami } from "../verbs/team/status";
import { action, me, verb } from "./command";

export function dirText(root: string, dir: string): string {
  return oneLine(teamPath(root, dir), 300);
}

export function whoamiText({ name, team, dir }: Identity): string {
  return `${name} in team ${team} (${printable(dir)})`;
}

export function contactsText(team: Team): string {
  return table(
    contacts(team).map(({ name, dir, role, manager }) => [
      `@${name}`,
      name === OPERATOR ? "everything else" : dirText(team.root, dir),
      `${manager ? "(manager) " : ""}${oneLine(role)}`,
    ]),
  );
}

export function machinesText(machines: Machine[]): string {
  const rows = machines.map(({ name, home, here, state, seen, backlog }) => [
    `${name}${home || here ? ` (${[home && "home", here && "here"].filter(Boolean).join(", ")})` : ""}`,
    state === "offline" && seen ? `offline ${age(seen)}` : state,
    ...[backlog.waiting, backlog.relayed].map((n) => (here ? "" : String(n))),
  ]);
  return headed(["MACHINE", "LINK", "WAITING", "RELAYED"], rows);
}

function statusText(now: Status): string {
  const { team, root, writer, agents, operator, grants, paused, limited, held, machines, problems } = now;
  const human = { ...operator, name: OPERATOR, dir: root, state: "", machine: undefined };
  const rows = [...agents, human].map(({ name, dir, state, unread, open, queued, machine }) => [
    name,
    state === "waiting" ? "waiting for permission" : state,
    ...[unread, open, queued].map(String),
    dirText(root, dir) + (machine ? ` on ${machine}` : ""),
  ]);
  const starter = recordedInstall(teamPaths(root)) ? "the next command that needs it" : "`aipass init`";
  return [
    `Team ${team} in ${printable(root)}`,
    writer ? `Writer running (pid ${writer.pid})` : `Writer stopped; ${starter} starts it`,
    "",
    headed(["NAME", "STATE", "UNREAD", "OPEN", "QUEUED", "DIRECTORY"], rows),
    ...(machines.length ? ["", machinesText(machines)] : []),
    ...(paused ? [yellow("Wakes are paused until `aipass resume`")] : []),
    ...Object.entries(limited).map(([runtime, until]) => yellow(`${runtime} is at its usage limit until ${until}`)),
    ...(held ? [yellow(`${count(held, "message")} held for the operator: aipass held`)] : []),
    ...agents.flatMap(({ name, run }) => (run ? `${name} is in the unattended run ${shortId(run)}` : [])),
    ...agents.flatMap(({ name, wakes }) =>
      wakes ? `${name} has ${count(wakes.count, "wake")} pending: ${oneLine(wakes.reason, 200)}` : [],
    ),
    ...grants.map(({ agent, path, until }) => `${agent} may write ${oneLine(path, 300)} until ${until}`),
    ...problems.map((problem, i) => `${i ? "" : "\n"}${yellow(`Problem: ${printable(problem)}`)}`),
  ].join("\n");
}

export function lookingCommands(program: Command): void {
  action(verb(program, "whoami", "show who your mail is from", "whoami"), () => {
    const who = whoami(me());
    return { json: who, text: whoamiText(who) };
  });

  action(verb(program, "contacts", "list who can be written to, and what each owns", "contacts"), () => {
    const team = teamAt(here());
    return { json: contacts(team), text: contactsText(team) };
  });

  action(verb(program, "status", "show who is working, the mailboxes and any problem", "status"), () => {
    const now = status(teamAt(here()));
    return { json: now, text: statusText(now) };
  });
}
