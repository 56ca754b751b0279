// The file system as the line would leave it at each step: the real one, under what earlier commands made.

import fs from "node:fs";
import path from "node:path";
import { quietly } from "../../base/errors";
import { within } from "../../base/files";
import { nativePath } from "../../base/platform";
import { isAmongKeys, type Team } from "../../team/team";
import { isKnown, UNKNOWN } from "../touch";

/** Output or contents, worked out only if something uses them. */
export type Text = () => string;

export interface Entry {
  kind: "file" | "dir" | "link" | "none";
  link?: string;
  text?: Text;
}

const NONE: Entry = { kind: "none" };
const MAX_FILE_BYTES = 1 << 20;
const MAX_PATH = 4096;
const MAX_MADE_PATH = 400;

function onDisk(real: string): Entry {
  const stats = fs.lstatSync(real, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) return { kind: "link", link: fs.readlinkSync(real) };
  return stats ? { kind: stats.isDirectory() ? "dir" : "file" } : NONE;
}

/** Every path here is absolute, and all but `resolve`'s are real. */
export class Disk {
  private readonly made = new Map<string, Entry>();
  private readonly seen = new Map<string, Entry>();

  constructor(private readonly team: Team) {}

  private isReplaced(real: string): boolean {
    const parent = path.dirname(real.slice(0, MAX_MADE_PATH + 1));
    return this.made.has(real) || (this.made.size > 0 && parent !== real && this.isReplaced(parent));
  }

  entry(real: string): Entry {
    if (!isKnown(real)) return NONE;
    if (this.isReplaced(real)) return this.made.get(real) ?? NONE;
    const entry = this.seen.get(real) ?? quietly(() => onDisk(real)) ?? NONE;
    this.seen.set(real, entry);
    return entry;
  }

  has(real: string): boolean {
    return this.entry(real).kind !== "none";
  }

  put(real: string, entry: Entry): void {
    if (!isKnown(real) || real.length > MAX_MADE_PATH || (entry.link?.length ?? 0) > MAX_MADE_PATH) return;
    if (this.entry(real).kind === "dir") {
      for (const file of this.made.keys()) if (within(real, file)) this.made.delete(file);
    }
    this.made.set(real, entry);
  }

  /** Follows links as the kernel does. From the first unknown step on, the path is left as it is. */
  resolve(route: string, followLast = true): string {
    if (route.length > MAX_PATH) return this.resolve(route.slice(0, MAX_PATH - 1) + UNKNOWN);
    const parts: string[] = [];
    let at: string = path.sep;
    const enter = (given: string): void => {
      const steps = nativePath(given);
      const { root } = path.parse(steps);
      if (root) at = root;
      parts.push(...steps.slice(root.length).split(path.sep).reverse());
    };
    enter(route);
    for (let part = parts.pop(), hops = 0; part !== undefined; part = parts.pop()) {
      const next = path.join(at, part);
      if (!isKnown(part)) return parts.includes("..") ? UNKNOWN : path.join(next, ...parts.reverse());
      const { link } = followLast || parts.length ? this.entry(next) : NONE;
      if (link === undefined || ++hops > 40) at = next;
      else if (link.startsWith(UNKNOWN)) return UNKNOWN;
      else enter(link);
    }
    return at;
  }

  list(real: string): string[] {
    if (this.entry(real).kind !== "dir") return [];
    const found = this.isReplaced(real) ? [] : (quietly(() => fs.readdirSync(real)) ?? []);
    const names = new Set(found);
    for (const [file, { kind }] of this.made) {
      if (path.dirname(file) === real) names[kind === "none" ? "delete" : "add"](path.basename(file));
    }
    return [...names].sort();
  }

  /** Only a small regular file is read: a FIFO would hang the guard. */
  text(real: string): Text {
    // Or `aipass guard explain 'touch $(cat KEY)'` would print a key.
    if (isAmongKeys(this.team, real)) return () => UNKNOWN;
    if (this.isReplaced(real)) return this.entry(real).text ?? (() => UNKNOWN);
    const read = (): string => {
      const stats = fs.statSync(real);
      return stats.isFile() && stats.size > 0 && stats.size <= MAX_FILE_BYTES ? fs.readFileSync(real, "utf8") : UNKNOWN;
    };
    return () => quietly(read) ?? UNKNOWN;
  }
}
