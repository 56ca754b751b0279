import fs from "node:fs";
import path from "node:path";
import { newId } from "../message/id";
import { encodeRequest, QUEUED } from "../message/request";
import { fail } from "../team/errors";
import { errorCode, realPath, writeAtomic } from "../team/files";
import { makeOutbox } from "../team/layout";
import { outboxOf } from "../team/team";
import type { Caller } from "./caller";

export interface Outgoing {
  type: string;
  input: unknown;
  parts?: Buffer[];
}

/** Puts a whole request into the caller's outbox, and returns its path. */
export function drop({ team, name }: Pick<Caller, "team" | "name">, id: string, ending: string, out: Outgoing): string {
  const outbox = outboxOf(team, name);
  const bytes = encodeRequest({ id, type: out.type, input: out.input, parts: out.parts ?? [] });
  const file = path.join(outbox, id + ending);
  const dir = team.agents.get(name)?.dir;
  if (dir && !fs.existsSync(dir))
    fail(`${name}'s directory ${dir} is missing. The operator's \`aipass init\` makes it.`);
  if (realPath(outbox) !== outbox) fail(`Nothing was sent: ${outbox} goes through a link, which is never followed.`);
  try {
    if (!fs.existsSync(outbox)) dir ? makeOutbox(dir) : fs.mkdirSync(outbox, { recursive: true });
    writeAtomic(file, bytes, { durable: ending.endsWith(QUEUED) });
  } catch (error) {
    fail(`Nothing was sent: ${name}'s outbox ${outbox} can't be written from here (${errorCode(error)}).`);
  }
  return file;
}

/** Leaves a request for whenever a writer next looks. Starts nothing and waits for nothing. */
export function leave(caller: Pick<Caller, "team" | "name">, type: string, input: unknown): void {
  drop(caller, newId(), QUEUED, { type, input });
}
