// What the last clean `verify` knew: a line of JSON, the table's pages, and a hash of both.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { KeyState } from "../../audit/key-state";
import { quietly } from "../../base/errors";
import type { TeamPaths } from "../../team/paths";
import { FileTable, PAGE_SIZE } from "./verify-table";

export interface Checkpoint {
  head: string;
  /** When that run began, in ms. */
  time: number;
  keyState: KeyState;
  table: FileTable;
  /** The commits at which the team's branch has been. */
  landed?: string[];
  /** A full run has failed since, so this is only a witness: no run may start from it. */
  doubted?: boolean;
}

const VERSION = 1;
const HASH_SIZE = 32;

function fileOf(paths: TeamPaths): string {
  return path.join(paths.run, "verified");
}

function hashOf(parts: Buffer[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
}

export function readCheckpoint(paths: TeamPaths): Checkpoint | undefined {
  try {
    const bytes = fs.readFileSync(fileOf(paths));
    const body = bytes.subarray(0, -HASH_SIZE);
    const start = body.indexOf("\n") + 1;
    const { v, count, ...rest }: Checkpoint & { v: number; count: number } = JSON.parse(
      body.toString("utf8", 0, start),
    );
    if (v !== VERSION || !hashOf([body]).equals(bytes.subarray(-HASH_SIZE))) return undefined;
    const pages: Buffer[] = [];
    for (let at = start; at < body.length; at += PAGE_SIZE) pages.push(body.subarray(at, at + PAGE_SIZE));
    return { ...rest, table: new FileTable(pages, count) };
  } catch {
    return undefined;
  }
}

export function writeCheckpoint(paths: TeamPaths, { table, ...rest }: Checkpoint): void {
  const parts = [Buffer.from(`${JSON.stringify({ v: VERSION, count: table.count, ...rest })}\n`), ...table.pages];
  const temp = `${fileOf(paths)}.${process.pid}.tmp`;
  // It can't be written from a sandbox. The next run then only has more to do.
  quietly(() => {
    fs.writeFileSync(temp, "", { flag: "wx" });
    for (const part of [...parts, hashOf(parts)]) fs.appendFileSync(temp, part);
    fs.renameSync(temp, fileOf(paths));
  });
  quietly(() => fs.rmSync(temp, { force: true }));
}
