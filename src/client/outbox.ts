import fs from "node:fs";
import path from "node:path";
import { fail } from "../base/errors";
import { errorCode, realPath, writeAtomic } from "../base/files";
import { newId } from "../message/id";
import { encodeRequest, LEFT, QUEUED } from "../message/request";
import { makeOutbox } from "../team/layout";
import { elsewhere } from "../team/machines";
import { otherTeamOf } from "../team/place";
import { outboxOf } from "../team/team";
import type { Caller } from "./caller";

export interface Outgoing {
  type: string;
  input: unknown;
  parts?: Buffer[];
}

/** Puts a whole request into the caller's outbox, and returns its path. */
export function drop({ team, name }: Pick<Caller, "team" | "name">, id: string, ending: string, out: Outgoing): string {
  const host = elsewhere(team, name);
  if (host) fail(`You are in ${name}'s directory, but ${name} is on ${host}. Only there can anyone act as ${name}.`);
  const outbox = outboxOf(team, name);
  const bytes = encodeRequest({ id, type: out.type, input: out.input, parts: out.parts ?? [] });
  const file = path.join(outbox, id + ending);
  const dir = team.agents.get(name)?.dir;
  if (dir && !fs.existsSync(dir))
    fail(`${name}'s directory ${dir} is missing. The operator's \`aipass init\` makes it.`);
  const other = dir && otherTeamOf(team.root, dir);
  if (other) fail(`Nothing was sent: ${dir} belongs to the team in ${other}.`);
  if (realPath(outbox) !== outbox) fail(`Nothing was sent: ${outbox} goes through a link, which is never followed.`);
  try {
    if (!fs.existsSync(outbox)) dir ? makeOutbox(dir) : fs.mkdirSync(outbox, { recursive: true });
    // Read-only tells the writer that git did not put it there.
    writeAtomic(file, bytes, { mode: 0o444, durable: ending.endsWith(QUEUED) });
  } catch (error) {
    const why = errorCode(error) === "ENOSPC" ? "is on a full disk" : "can't be written from here";
    // If only the last flush failed, the writer will take it.
    if (!fs.existsSync(file)) fail(`Nothing was sent: ${name}'s outbox ${outbox} ${why} (${errorCode(error)}).`);
  }
  return file;
}

/** Leaves a request for whenever a writer next looks. Starts nothing and waits for nothing. */
export function leave(caller: Pick<Caller, "team" | "name">, type: string, input: unknown): void {
  drop(caller, newId(), LEFT, { type, input });
}
