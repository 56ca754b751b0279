// One AIPass agent's mail files, as records of one shape.

import path from "node:path";
import { lstatIfExists } from "../../base/files";
import { parseTime } from "../../base/time";
import { isTree } from "../../base/tree";
import type { State } from "../../message/entry";
import type { Branch } from "./registry";
import { type Row, rowOf, type Source, textOf } from "./source";

/** A recipient's copy of a message, or its sender's record of it. */
export interface Letter {
  owner: Branch;
  file: string;
  row: Row;
  id: string;
  subject: string;
  body: string;
  time: number;
  state: State;
}

export interface Mailbox {
  /** Each message once. Those of one second are in the order in which they came. */
  received: Letter[];
  sent: Letter[];
  /** Whether its inbox could be read, so that mail which isn't there is known to be closed. */
  whole: boolean;
}

const RULE = /^-{3,}\s*$/;

/** Takes out the instructions that AIPass wrapped around what the sender wrote. */
export function withoutBoilerplate(body: string, mayBeDispatch: boolean): string {
  const lines = body.split("\n");
  const filled = lines.flatMap((line, at) => (line.trim() ? { line, at } : []));
  const rules = filled.filter(({ line }) => RULE.test(line));
  const headed = mayBeDispatch && filled[0]?.line.includes("DISPATCH TASK");
  const start = headed && rules[0] ? rules[0].at + 1 : 0;
  const opening = rules.at(-1) === filled.at(-1) ? rules.at(-2) : undefined;
  const footed = opening && filled[filled.indexOf(opening) + 1]?.line.includes("TASK CHECKLIST");
  const kept = lines.slice(start, footed ? opening.at : undefined).join("\n");
  const text = start ? kept.replace(/^\s*\n/, "") : kept;
  return footed ? text.trimEnd() : text;
}

/** A time with no zone is local, as AIPass wrote it. */
function timeOf(stamp: unknown): number | undefined {
  const time = parseTime(textOf(stamp).trim()) ?? -1;
  return time >= 0 ? time : undefined;
}

function stateOf({ status, read }: Row): State {
  const states: Record<string, State> = { new: "new", opened: "read", closed: "done" };
  const said = textOf(status).toLowerCase();
  return (Object.hasOwn(states, said) && states[said]) || (read === true ? "read" : "new");
}

/** None if the file is there and can't be used. */
function lettersIn(source: Source, owner: Branch, file: string): Letter[] | undefined {
  if (!source.has(file)) return [];
  const content = source.json(file);
  if (!content) return undefined;
  const box = rowOf(content);
  const single = "subject" in box || "message" in box;
  const rows = Array.isArray(content) ? content : single ? [box] : (box.messages ?? box.inbox);
  if (!Array.isArray(rows)) return source.skip(file, "it holds no messages in a known form");
  const letters = rows.flatMap((row: unknown, i): Letter | [] => {
    if (!isTree(row) || !("subject" in row || "message" in row))
      return source.skip(file, "it is no message", `entry ${i + 1}`) ?? [];
    const time = timeOf(row.timestamp);
    if (time === undefined)
      source.skip(
        file,
        "it is not a real YYYY-MM-DD HH:MM:SS, so the file's time is used",
        `the date of ${textOf(row.id)}`,
      );
    return {
      owner,
      file,
      row,
      id: textOf(row.id),
      subject: textOf(row.subject),
      body: withoutBoilerplate(textOf(row.message), row.auto_execute !== false),
      time: time ?? Math.max(0, Math.floor(lstatIfExists(file)?.mtimeMs ?? 0)),
      state: stateOf(row),
    };
  });
  return letters.reverse();
}

/** What stays the same of a copy, whatever its state, and when an upsert rewrites it. */
export function identityOf({ id, row, subject, body }: Letter): string {
  return JSON.stringify(id ? [id, row.from, row.upsert_key || subject] : [row.from, subject, body, row.timestamp]);
}

export function readMailbox(source: Source, owner: Branch): Mailbox {
  const at = (name: string): string => path.join(owner.dir, ".ai_mail.local", name);
  const read = (files: string[]): Letter[] => files.flatMap((file) => lettersIn(source, owner, file) ?? []);
  const inbox = lettersIn(source, owner, at("inbox.json"));
  const closed = read([at("deleted.json"), ...source.list(at("deleted"), ".json")]);
  for (const letter of closed) letter.state = "done";
  // A crash while closing leaves a message in both places.
  const received = new Map([...(inbox ?? []), ...closed].map((letter) => [identityOf(letter), letter]));
  return { received: [...received.values()], sent: read(source.list(at("sent"), ".json")), whole: inbox !== undefined };
}
