// Stage 3: finds the file of the project that a frame names, and so who is responsible.

import fs from "node:fs";
import path from "node:path";
import { quietly } from "../../base/errors";
import { within } from "../../base/files";
import { readUntrusted } from "../../base/untrusted";
import { ownerOf, type Team, teamPath } from "../../team/team";
import { entriesOf } from "./log-files";
import type { Frame } from "./parse/frames";

const VENDORED = /(?:^|\/)(?:node_modules|site-packages|dist-packages|vendor|\.venv|\.cargo|pkg\/mod)\//;
/** A language's own library, wherever it is installed. */
const RUNTIME = /\/lib(?:64)?\/python\d|\/Lib\/.*\.py$|.\/go(?:-[\d.]+|\/[\d.]+\/\w+)?\/src\/[a-z]+\/|\/rustlib\//;
const NOT_SEARCHED = /^(?:\.|(?:node_modules|site-packages|vendor|__pycache__|target)$)/;
const MAX_ENTRIES = 100_000;

export interface Blame {
  owner: string;
  /** From the team's root. Null if it isn't there, since such a path could say anything. */
  file: string | null;
  /** Its function. */
  name: string | undefined;
  /** No frame of the project's called it. */
  isOutermost: boolean;
}

/** A dependency's file, or the language's own. */
export const isForeign = (file: string): boolean => VENDORED.test(file) || RUNTIME.test(file);

const existing = (file: string): string | undefined => quietly(() => fs.realpathSync(file));

/** Places frames for one log or report. It lists the project's files at most once, and only if it has to. */
export class Places {
  private byName: Map<string, string[]> | undefined;
  private readonly placed = new Map<string, string | undefined>();
  private readonly functions = new Map<string, (string | undefined)[]>();
  private readonly top: string;

  /** Relative paths are tried from each of `folders`, then from the top of the project. */
  constructor(
    private readonly team: Team,
    private readonly folders: string[],
  ) {
    const agent = ownerOf(team, folders[0] ?? team.root);
    this.top = agent?.worktree ? agent.dir : team.root;
  }

  private filesNamed(name: string): string[] {
    if (this.byName) return this.byName.get(name) ?? [];
    const byName = new Map<string, string[]>();
    const agents = [...this.team.agents.values()];
    // Worktrees hold copies of every file.
    const copies = new Set(agents.filter(({ worktree }) => worktree).map(({ dir }) => dir));
    const outside = agents.filter(({ dir, worktree }) => !worktree && !within(this.team.root, dir));
    const dirs = [this.top, ...outside.map(({ dir }) => dir)];
    for (let i = 0, seen = 0; i < dirs.length && seen < MAX_ENTRIES; i++) {
      for (const entry of entriesOf(dirs[i] as string)) {
        const file = path.join(dirs[i] as string, entry.name);
        seen++;
        if (entry.isFile()) byName.get(entry.name)?.push(file) ?? byName.set(entry.name, [file]);
        else if (entry.isDirectory() && !NOT_SEARCHED.test(entry.name) && !copies.has(file)) dirs.push(file);
      }
    }
    this.byName = byName;
    return this.filesNamed(name);
  }

  /** The one file with the longest ending of `named`, of `least` parts or more. Among equals, the one that is nearest. */
  private byEnding(named: string, least: number): string | undefined {
    const parts = named.split("/");
    let files = this.filesNamed(parts.at(-1) ?? "");
    let length = 1;
    for (; length < parts.length; length++) {
      const ending = path.sep + parts.slice(-length - 1).join(path.sep);
      const longer = files.filter((file) => file.endsWith(ending));
      if (!longer.length) break;
      files = longer;
    }
    const near = this.folders.map((folder) => files.filter((file) => within(folder, file)));
    return length < least ? undefined : [files, ...near].find((it) => it.length === 1)?.[0];
  }

  private packageNamed(name: string): string | undefined {
    const nameIn = (dir: string): unknown =>
      quietly(() => JSON.parse(String(readUntrusted(dir, "package.json", 1e6))).name);
    return this.filesNamed("package.json")
      .map(path.dirname)
      .find((dir) => nameIn(dir) === name);
  }

  private from(folders: string[], file: string): string | undefined {
    return folders.map((folder) => existing(path.resolve(folder, file))).find(Boolean);
  }

  private find(file: string, folder: string | undefined): string | undefined {
    const starts = [...this.folders, this.top];
    const isAbsolute = /^(?:[A-Za-z]:)?\//.test(file);
    const parts = file.split("/").filter((part) => !/^\.{0,2}$/.test(part)).length;
    // Java names a class's package, which is all part of its file's path.
    const least = /\.(?:java|kt|scala|groovy)$/.test(file) ? parts : 1;
    const inFolder = (named: string): string | undefined =>
      this.from([this.top], path.posix.join(named, file)) ??
      (path.isAbsolute(named) ? undefined : this.from([this.packageNamed(named) ?? []].flat(), file)) ??
      (VENDORED.test(file) ? undefined : this.byEnding(path.posix.join(named, file), parts + 1));
    const ways: (() => string | undefined)[] = [
      () => (folder && !isAbsolute ? inFolder(folder) : undefined),
      () => this.from(starts, file),
      () => (isAbsolute && ownerOf(this.team, path.normalize(file)) ? path.normalize(file) : undefined),
      // A workspace's package is a link in node_modules.
      () =>
        file.includes("node_modules/") ? this.from(starts, file.slice(file.lastIndexOf("node_modules/"))) : undefined,
      () => (isForeign(file) ? undefined : this.byEnding(file, least)),
    ];
    for (const way of ways) {
      const found = way();
      if (found) return VENDORED.test(teamPath(this.team.root, found)) ? undefined : found;
    }
    return undefined;
  }

  private place({ file }: Frame, folder: string | undefined): string | undefined {
    const key = `${folder}\n${file}`;
    if (this.placed.size > 10_000) this.placed.clear();
    if (!this.placed.has(key))
      this.placed.set(key, this.find(file.replaceAll("\\", "/"), folder?.replaceAll("\\", "/")));
    return this.placed.get(key);
  }

  /** A Rust panic names only a line, and every `unwrap` has the same message. The source says which function it is. */
  private functionAt(file: string, line: number): string | undefined {
    if (!this.functions.has(file)) {
      const source = readUntrusted(path.dirname(file), path.basename(file), 1e6) ?? "";
      let name: string | undefined;
      const names = String(source)
        .split("\n")
        .map((text) => {
          name = /^[\w\s#[\]():"]{0,100}\bfn (\w{1,100})/.exec(text)?.[1] ?? name;
          return name;
        });
      if (this.functions.size >= 10) this.functions.clear();
      this.functions.set(file, names);
    }
    return this.functions.get(file)?.[line - 1];
  }

  /** The innermost frame that a member owns. A dependency inside its directory isn't its code. */
  blame(frames: Frame[], folder: string | undefined): Blame | undefined {
    const owned = frames.flatMap((frame) => {
      const file = this.place(frame, folder);
      const owner = file && ownerOf(this.team, file)?.name;
      return owner ? { owner, file, frame } : [];
    });
    const [first] = owned;
    if (!first) return undefined;
    const file = fs.existsSync(first.file) ? teamPath(this.team.root, first.file) : null;
    const name = file?.endsWith(".rs") ? this.functionAt(first.file, first.frame.line) : first.frame.name;
    return { owner: first.owner, file, name, isOutermost: owned.every((it) => it.file === first.file) };
  }
}
