// Counting errors, and finding who is responsible for each.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { oneLine } from "../../base/text";
import type { Context } from "../../events/feature";
import { maskSecrets } from "../../message/secrets";
import { ownerOf, type Team, teamPath } from "../../team/team";
import { before } from "../wake/store";
import { fingerprint } from "./fingerprint";
import type { LoggedError } from "./parse";
import { type ErrorIdentity, type Sighting, selectErrors } from "./store";

/** Bounds on memory and on the audit. Kinds beyond them are counted together. */
const KINDS_AT_ONCE = 200;
const KINDS_A_WEEK = 10_000;
const VENDORED = /[\\/](node_modules|site-packages|dist-packages|vendor|\.venv|\.cargo)[\\/]/;
/** Java names a class's package, not its file's folder. */
const SOURCE_ROOTS = ["", "src/main/java", "src/main/kotlin", "src/test/java", "src"];

function placesOf(team: Team, from: string, frame: string): string[] {
  if (path.isAbsolute(frame)) return [path.normalize(frame)];
  const dirs = /\.(java|kt|scala)$/.test(frame)
    ? [from, ...[...team.agents.values()].map(({ dir }) => dir)].flatMap((dir) =>
        SOURCE_ROOTS.map((root) => path.join(dir, root)),
      )
    : [from, team.root];
  return dirs.map((dir) => path.resolve(dir, frame)).filter((file) => fs.existsSync(file));
}

/** The innermost frame that a member owns. A dependency inside its directory isn't its code. */
function blame(team: Team, from: string, frames: string[]): { owner: string; file: string | null } | undefined {
  for (const frame of frames.filter((it) => !VENDORED.test(`/${it}`))) {
    const [file] = placesOf(team, from, frame);
    const owner = file && ownerOf(team, file)?.name;
    // A path that isn't there could say anything.
    if (owner) return { owner, file: fs.existsSync(file) ? teamPath(team.root, file) : null };
  }
  return undefined;
}

/** Errors from one source that are counted but not yet committed. */
export class Tally {
  private readonly source: string;
  private readonly fallback: string;
  private stored: number | undefined;
  private readonly seen = new Map<string, Sighting>();
  private readonly blamed = new Map<string, ReturnType<typeof blame>>();

  /** `fallback` is responsible where no frame says who is. */
  constructor(source: string, fallback: string = source) {
    this.source = source;
    this.fallback = fallback;
  }

  get sightings(): Sighting[] {
    return [...this.seen.values()];
  }

  /** `from` is the folder that relative frames start in. Returns the error's id. */
  add(context: Context, error: LoggedError, from: string, log: string | null): string {
    const { db, team, now } = context;
    const stack = error.frames.join("\n");
    if (this.blamed.size > 1000) this.blamed.clear();
    if (!this.blamed.has(stack)) this.blamed.set(stack, blame(team, from, error.frames));
    const { owner, file } = this.blamed.get(stack) ?? { owner: this.fallback, file: null };
    const print = fingerprint(error.message);
    const id = idOf(print, owner, file);
    const last = now.toISOString();
    const known = this.seen.get(id);
    if (known) {
      known.count++;
      known.last = last;
      return id;
    }
    if (selectErrors(db, "id = ?", id).length) {
      this.seen.set(id, { id, count: 1, last });
      return id;
    }
    const sql = "SELECT count(*) AS n FROM errors WHERE last > ?";
    this.stored ??= db.get<{ n: number }>(sql, before(now, 7 * 24))?.n ?? 0;
    if (error !== OTHERS && (this.seen.size >= KINDS_AT_ONCE || this.stored >= KINDS_A_WEEK)) {
      return this.add(context, OTHERS, from, log);
    }
    const [message, sample] = [oneLine(maskSecrets(error.message), 300), maskSecrets(error.text).toWellFormed()];
    const identity: ErrorIdentity = { id, fingerprint: print, owner, source: this.source, message, sample, file, log };
    this.seen.set(id, { id, count: 1, last, identity });
    return id;
  }
}

const OTHERS: LoggedError = {
  message: "Further kinds of error, too many to keep apart",
  text: "See the log itself.",
  frames: [],
};

function idOf(print: string, owner: string, file: string | null): string {
  return createHash("sha256").update(`${print} ${owner} ${file}`).digest("hex").slice(0, 10);
}
