import { listIfExists } from "../../base/files";
import { headed } from "../../base/table";
import { yellow } from "../../base/terminal";
import { count, oneLine, printable } from "../../base/text";
import { shortId } from "../../message/id";
import { recordedInstall } from "../../team/install";
import { OPERATOR } from "../../team/names";
import { teamPaths } from "../../team/paths";
import { dirText } from "../mail/text";
import { machinesText } from "../relay/text";
import { defineVerb } from "../verb";
import { type Status, status } from "./status";

function statusText(now: Status): string {
  const { team, root, writer, agents, operator, grants, paused, limited, held, machines, problems } = now;
  const human = { ...operator, name: OPERATOR, dir: root, state: "", machine: undefined };
  const rows = [...agents, human].map(({ name, dir, state, unread, open, queued, machine }) => [
    name,
    state === "waiting" ? "waiting for permission" : state,
    ...[unread, open, queued].map(String),
    dirText(root, dir) + (machine ? ` on ${machine}` : ""),
  ]);
  const hasWork = agents.some(({ worktree }) => worktree) || listIfExists(teamPaths(root).tasks).length > 0;
  const starter = recordedInstall(teamPaths(root)) ? "the next command that needs it" : "`aipass init`";
  return [
    `Team ${team} in ${printable(root)}`,
    writer ? `Writer running (pid ${writer.pid})` : `Writer stopped; ${starter} starts it`,
    "",
    headed(["NAME", "STATE", "UNREAD", "OPEN", "QUEUED", "DIRECTORY"], rows),
    ...(machines.length ? ["", machinesText(machines)] : []),
    ...(now.notLanding && hasWork ? [`Nothing lands by itself, because ${printable(now.notLanding)}`] : []),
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

export const verbs = [
  defineVerb({
    name: "status",
    access: "anyone",
    section: "anyone",
    about: "show who is working, the mailboxes and any problem",
    examples: ["status"],
    run: ({ team }) => status(team),
    text: statusText,
    method: true,
  }),
];
