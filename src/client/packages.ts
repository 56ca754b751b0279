// The packages of a monorepo, each of which can have an agent.
import fs from "node:fs";
import path from "node:path";
import { covers } from "../guard/policy";
import { valueAt } from "../team/changes";
import { listIfExists, lstatIfExists, readIfExists, realPath, within } from "../team/files";
import { nameFrom, RESERVED } from "../team/names";
import { ownerOf, type Team, teamPath } from "../team/team";
import { decodeText, oneLine } from "../team/text";

export interface WorkspacePackage {
  /** The name that its agent would get. */
  name: string;
  /** From the team root. */
  dir: string;
  role: string;
}

function read(...file: string[]): string {
  const bytes = readIfExists(path.join(...file));
  return (bytes && decodeText(bytes)?.replace(/\r\n?/g, "\n")) ?? "";
}

function jsonAt(text: string, key: string): unknown {
  try {
    return valueAt(JSON.parse(text), [key]);
  } catch {
    return undefined;
  }
}

const uncommented = (text: string): string => text.replace(/(^|\s)(#|\/\/).*/g, "");
const quotedIn = (text = ""): string[] => [...text.matchAll(/(["'])(.*?)\1/g)].map((match) => match[2] ?? "");

function npmPatterns(text: string): string[] {
  const value = jsonAt(text, "workspaces");
  return [valueAt(value, ["packages"]) ?? value].flat().filter((it) => typeof it === "string");
}

function pnpmPatterns(text: string): string[] {
  const list = /^packages\s*:(.*(?:\n(?:[\s-].*)?)*)/m.exec(uncommented(text))?.[1] ?? "";
  const items = /^\s*\[/.test(list) ? list.replace(/[[\]]/g, "").split(/,(?![^{]*\})/) : list.split(/^\s*-\s/m);
  return items.map((item) => quotedIn(item)[0] ?? item.trim());
}

const tomlPatterns =
  (table: string) =>
  (text: string): string[] => {
    const section =
      uncommented(text)
        .split(/^(?=\s*\[[\w[])/m)
        .find((it) => it.trim().startsWith(`[${table}]`)) ?? "";
    const list = (key: string): string[] =>
      quotedIn(new RegExp(`^\\s*${key}\\s*=\\s*\\[([^\\]]*)`, "m").exec(section)?.[1]);
    return [...list("members"), ...list("exclude").map((it) => `!${it}`)];
  };

function goPatterns(text: string): string[] {
  const uses = [...uncommented(text).matchAll(/^\s*use\s*(?:\(([^)]*)\)|(.+))/gm)];
  return uses.flatMap(([, block, one]) => (block ?? one ?? "").split("\n")).map((it) => quotedIn(it)[0] ?? it.trim());
}

/** The file that lists a workspace's packages, and the file that each of them has. */
const KINDS: { list: string; manifest: string; patterns: (text: string) => string[] }[] = [
  { list: "pnpm-workspace.yaml", manifest: "package.json", patterns: pnpmPatterns },
  { list: "package.json", manifest: "package.json", patterns: npmPatterns },
  { list: "Cargo.toml", manifest: "Cargo.toml", patterns: tomlPatterns("workspace") },
  { list: "pyproject.toml", manifest: "pyproject.toml", patterns: tomlPatterns("tool.uv.workspace") },
  { list: "go.work", manifest: "go.mod", patterns: goPatterns },
];

function matches(dir: string, steps: string[]): string[] {
  const [step, ...rest] = steps;
  if (step === undefined) return [dir];
  if (!/[*?{]/.test(step)) return matches(path.join(dir, step), rest);
  const children = listIfExists(dir)
    .filter((name) => !/^(\.|node_modules$)/.test(name))
    .map((name) => path.join(dir, name))
    // A folder with a .git is another checkout, such as an agent's worktree.
    .filter((it) => lstatIfExists(it)?.isDirectory() && !(step === "**" && fs.existsSync(path.join(it, ".git"))));
  if (step === "**") return [...matches(dir, rest), ...children.flatMap((it) => matches(it, steps))];
  return children.filter((it) => covers(dir, step, it)).flatMap((it) => matches(it, rest));
}

function manifests(root: string): string[] {
  return KINDS.flatMap(({ list, manifest, patterns }) => {
    const all = patterns(read(root, list)).filter(Boolean);
    const dirs = (some: string[]): string[] => some.flatMap((it) => matches(root, it.split(/[\\/]/).filter(Boolean)));
    const excluded = new Set(dirs(all.flatMap((it) => (it.startsWith("!") ? it.slice(1) : []))));
    return dirs(all.filter((it) => !it.startsWith("!")))
      .filter((dir) => dir !== root && within(root, dir) && realPath(dir) === dir && !excluded.has(dir))
      .map((dir) => path.join(dir, manifest))
      .filter((file) => fs.existsSync(file));
  });
}

/** Those that no agent owns yet. */
export function unownedPackages(team: Team): WorkspacePackage[] {
  const byDir = new Map(manifests(team.root).map((file) => [path.dirname(file), read(file)]));
  const dirs = [...byDir.keys()].filter((dir) => !ownerOf(team, dir)).sort();
  const taken = new Set([...RESERVED, ...team.agents.keys()]);
  const short = (dir: string): string | undefined => nameFrom(path.basename(dir));
  return dirs.map((real) => {
    const dir = teamPath(team.root, real);
    const isClear = !taken.has(short(real) ?? "") && dirs.filter((it) => short(it) === short(real)).length === 1;
    const base = (isClear ? short(real) : nameFrom(dir)) ?? "package";
    let name = base;
    for (let n = 2; taken.has(name); n++) name = `${base.slice(0, 58).replace(/-$/, "")}-${n}`;
    taken.add(name);
    const manifest = byDir.get(real) ?? "";
    const about = jsonAt(manifest, "description") ?? /^description\s*=\s*"(.+)"/m.exec(manifest)?.[1];
    return {
      name,
      dir,
      role: oneLine(typeof about === "string" && about.trim() ? about : `The package in ${dir}`, 200),
    };
  });
}
