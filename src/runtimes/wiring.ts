// Installs a runtime's hooks in an agent's directory, with a record of what was there, and takes them out again.

import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual as same } from "node:util";
import { messageOf, refuse } from "../base/errors";
import {
  ancestors,
  listIfExists,
  lstatIfExists,
  readIfExists,
  readJson,
  realPath,
  removeFile,
  writeMakingDirs,
} from "../base/files";
import type { Tree } from "../base/tree";
import type { AgentSetup } from "../sandbox/policy";
import { parseSettings } from "../team/config";
import { agentFile, teamPaths } from "../team/paths";
import { type Team, teamPath } from "../team/team";
import { runtimeOf } from ".";
import { type Ignored, ignore, isTracked, stillIgnored, unignore } from "./ignoring";
import { merged, unmerged, withoutEmpty } from "./merge";
import type { Wiring } from "./runtime";
import { withoutOurHooks } from "./settings-file";

interface Installed {
  /** From the team root where it lies inside, so that it survives a move. */
  file: string;
  /** The user's own content, in base64; null if there was no file. */
  before: string | null;
  ours: Tree;
  ignored?: Ignored;
  /** Set for a file that is ours alone: how many of the folders above it were made for it. */
  folders?: number;
  /** The first line of such a file. Without it, the file has become the user's. */
  opening?: string;
}

function recordsDir({ paths }: Team): string {
  return path.join(paths.local, "hooks");
}

/** The latest first, so that a folder is empty by the time the file that it was made for is taken out. */
function recordOf(team: Team, agent: string): Installed[] {
  return readJson<Installed[]>(path.join(recordsDir(team), `${agent}.json`))?.reverse() ?? [];
}

function format(settings: unknown): Buffer {
  return Buffer.from(`${JSON.stringify(settings, null, 2)}\n`);
}

/** The file as it would be without us: the very bytes that were there, unless the user has changed it since. */
function usersPart(file: string, installed: Installed): Buffer | undefined {
  const bytes = readIfExists(file);
  if (!bytes) return undefined;
  const now = parseSettings(bytes);
  const before = typeof installed.before === "string" ? Buffer.from(installed.before, "base64") : undefined;
  const theirs = withoutOurHooks(unmerged(now, parseSettings(before), installed.ours) as Tree);
  if (same(theirs, parseSettings(before))) return before;
  return same(theirs, now) ? bytes : format(theirs);
}

/** A file with our hooks whose record is lost, as after a restore. What we would put there now is taken for ours. */
function orphanedPart(file: string, { defaults = {}, settings }: Wiring): Buffer | undefined {
  const now = parseSettings(readIfExists(file));
  const rest = withoutOurHooks(now);
  if (same(rest, now)) return readIfExists(file);
  // Merged first, so that a value from where the team used to be is ours too.
  const theirs = unmerged(merged(rest, settings), undefined, merged(defaults, settings));
  const left = withoutEmpty(theirs);
  return left === undefined ? undefined : format(left);
}

function inFile<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    return refuse(`Can't change the hooks in ${file}: ${messageOf(error)}`);
  }
}

interface Plan {
  file: string;
  before: Buffer | undefined;
  ours: Tree;
  installed: Installed | undefined;
  text?: string;
  /** More may follow that text. */
  isStart?: boolean;
}

function plan({ team, agent }: AgentSetup, given: Wiring, whole: boolean): Plan {
  const wiring = { ...given, settings: { ...given.settings, ...(whole ? given.changing?.() : undefined) } };
  const file = path.join(agent.dir, wiring.file);
  const installed = recordOf(team, agent.name).find((it) => path.resolve(team.root, it.file) === file);
  return inFile(file, () => {
    if (realPath(file) !== file) refuse("its path goes through a link, so others may share it. Make it a plain file.");
    const more = (whole && wiring.changingText?.()) || "";
    if (wiring.text)
      return {
        file,
        before: undefined,
        ours: {},
        installed,
        text: wiring.text + more,
        isStart: !whole && !!wiring.changingText,
      };
    const before = installed ? usersPart(file, installed) : orphanedPart(file, wiring);
    const ours = merged(merged(parseSettings(before), wiring.defaults ?? {}, true), wiring.settings) as Tree;
    return { file, before, ours, installed };
  });
}

function plans(setup: AgentSetup, whole = true): Plan[] {
  return (runtimeOf(setup.agent)?.wiring(setup) ?? []).map((wiring) => plan(setup, wiring, whole));
}

function takeOut(team: Team, installed: Installed): void {
  const file = path.resolve(team.root, installed.file);
  const { opening } = installed;
  const replaced = (bytes?: Buffer): Buffer | undefined =>
    bytes?.toString().startsWith(opening ?? "") ? undefined : bytes;
  const theirs = opening ? replaced(readIfExists(file)) : inFile(file, () => usersPart(file, installed));
  if (theirs) writeMakingDirs(file, theirs, { mode: lstatIfExists(file)?.mode });
  else removeFile(file);
  if (installed.ignored) unignore({ ...installed.ignored, file: path.resolve(team.root, installed.ignored.file) });
  for (const dir of ancestors(path.dirname(file)).slice(0, installed.folders ?? 1)) {
    if (fs.existsSync(dir) && !listIfExists(dir).length) fs.rmdirSync(dir);
  }
}

/** Throws if the hooks can't be installed. Changes nothing. */
export function checkWirable(setup: AgentSetup): void {
  for (const { file } of plans(setup)) {
    if (isTracked(file))
      refuse(`Hooks go only in files that git ignores, but it tracks ${file}. Run \`git rm --cached\` on it.`);
  }
}

/** Safe to repeat: it changes only what is out of date. */
export function installHooks(setup: AgentSetup): void {
  const { team, agent } = setup;
  const planned = plans(setup);
  const fromRoot = (file: string): string => teamPath(team.root, file);
  for (const old of recordOf(team, agent.name)) {
    if (!planned.some(({ file }) => fromRoot(file) === old.file)) takeOut(team, old);
  }
  const record = planned.map(({ file, before, ours, installed, text }): Installed => {
    const missing = ancestors(path.dirname(file)).filter((dir) => !fs.existsSync(dir)).length;
    const folders = text ? Math.max(missing, installed?.folders ?? 1) : undefined;
    const known = installed?.ignored && { ...installed.ignored, file: path.resolve(team.root, installed.ignored.file) };
    const holds = known && stillIgnored(known, file);
    if (known && !holds) unignore(known);
    const ignored = holds ? known : ignore(file);
    if (text) {
      if (readIfExists(file)?.toString() !== text) writeMakingDirs(file, text);
    } else if (!same(parseSettings(readIfExists(file)), ours))
      writeMakingDirs(file, format(ours), { mode: lstatIfExists(file)?.mode });
    const stored = ignored && { ...ignored, file: fromRoot(ignored.file) };
    return {
      file: fromRoot(file),
      before: before?.toString("base64") ?? null,
      ours,
      ignored: stored,
      folders,
      opening: text?.split("\n")[0],
    };
  });
  // The user's settings can hold secrets.
  writeMakingDirs(path.join(recordsDir(team), `${agent.name}.json`), JSON.stringify(record), { mode: 0o600 });
}

function isAnothers(team: Team, file: string): boolean {
  const pointers = ancestors(path.dirname(file)).flatMap((dir) => readIfExists(agentFile(dir, "team-root")) ?? []);
  const root = pointers[0]?.toString().trim();
  return root !== undefined && root !== team.root && fs.existsSync(teamPaths(root).local);
}

/** Returns the files that it changed. */
export function removeHooks(team: Team, agent: string): string[] {
  // A copy of a team holds the original's record of the agents that live outside it.
  const record = recordOf(team, agent).filter(({ file }) => !path.isAbsolute(file) || !isAnothers(team, file));
  for (const installed of record) takeOut(team, installed);
  removeFile(path.join(recordsDir(team), `${agent}.json`));
  return record.map(({ file }) => path.resolve(team.root, file));
}

/** Also agents that were taken out of team.json by hand. */
export function hookedAgents(team: Team): string[] {
  return listIfExists(recordsDir(team)).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);
}

export type HookState = "installed" | "outdated" | "missing" | "none";

/** `none`: its runtime has no hooks. With `whole`, the settings that follow the disk must be exact too. */
export function hookState(setup: AgentSetup, whole = false): HookState {
  try {
    const all = plans(setup, whole);
    const stale = all.find(
      ({ file, text, isStart }) =>
        text &&
        readIfExists(file)
          ?.toString()
          .slice(0, isStart ? text.length : undefined) !== text,
    );
    if (stale) return readIfExists(stale.file)?.includes(stale.text?.split("\n")[0] ?? "") ? "outdated" : "missing";
    if (all.length && all.every(({ text }) => text)) return "installed";
    const planned = all
      .filter(({ text }) => !text)
      .map(({ file, ours }) => ({ now: parseSettings(readIfExists(file)), ours }));
    if (!planned.length) return "none";
    const holds = (now: unknown, wanted: unknown): boolean => same(merged(now, wanted), now);
    if (planned.every(({ now, ours }) => holds(now, ours) && (!whole || holds(ours, now)))) return "installed";
    return planned.every(({ now, ours }) => holds(now.hooks, ours.hooks)) ? "outdated" : "missing";
  } catch {
    return "missing";
  }
}
