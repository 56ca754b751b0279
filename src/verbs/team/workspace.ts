// The kinds of monorepo: where each keeps its packages, and what they all write.
import fs from "node:fs";
import path from "node:path";
import { listIfExists, lstatIfExists, readIfExists, realPath, within } from "../../base/files";
import { covers } from "../../base/globs";
import { decodeText } from "../../base/text";
import { valueAt } from "../../base/tree";

export function read(...file: string[]): string {
  const bytes = readIfExists(path.join(...file));
  return (bytes && decodeText(bytes)?.replace(/\r\n?/g, "\n")) ?? "";
}

export function jsonAt(text: string, key: string): unknown {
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

interface Kind {
  /** The file that lists the packages, and what it holds if it is a workspace's. */
  marker: string;
  holds?: RegExp;
  patterns(text: string): string[];
  /** The file that each package has. */
  manifest: string;
  /** What adding a dependency to a package writes at the root. */
  locks: string[];
  folders: string[];
}

const KINDS: Kind[] = [
  {
    marker: "pnpm-workspace.yaml",
    patterns: pnpmPatterns,
    manifest: "package.json",
    locks: ["pnpm-lock.yaml"],
    folders: ["node_modules"],
  },
  {
    marker: "package.json",
    holds: /"workspaces"\s*:/,
    patterns: npmPatterns,
    manifest: "package.json",
    locks: ["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "bun.lock", "bun.lockb"],
    folders: ["node_modules"],
  },
  {
    marker: "Cargo.toml",
    holds: /^\[workspace\]/m,
    patterns: tomlPatterns("workspace"),
    manifest: "Cargo.toml",
    locks: ["Cargo.lock"],
    folders: ["target"],
  },
  {
    marker: "pyproject.toml",
    holds: /^\[tool\.uv\.workspace\]/m,
    patterns: tomlPatterns("tool.uv.workspace"),
    manifest: "pyproject.toml",
    locks: ["uv.lock"],
    folders: [".venv"],
  },
  { marker: "go.work", patterns: goPatterns, manifest: "go.mod", locks: ["go.work.sum"], folders: [] },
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

/** The manifest of each package. */
export function manifests(root: string): string[] {
  return KINDS.flatMap(({ marker, manifest, patterns }) => {
    const all = patterns(read(root, marker)).filter(Boolean);
    const dirs = (some: string[]): string[] => some.flatMap((it) => matches(root, it.split(/[\\/]/).filter(Boolean)));
    const excluded = new Set(dirs(all.flatMap((it) => (it.startsWith("!") ? it.slice(1) : []))));
    return dirs(all.filter((it) => !it.startsWith("!")))
      .filter((dir) => dir !== root && within(root, dir) && realPath(dir) === dir && !excluded.has(dir))
      .map((dir) => path.join(dir, manifest))
      .filter((file) => fs.existsSync(file));
  });
}

/** The paths that all of a workspace's packages write. */
export function workspacePaths(root: string): string[] {
  const shared = KINDS.flatMap(({ marker, holds, locks, folders }) => {
    if (!fs.existsSync(path.join(root, marker)) || holds?.test(read(root, marker)) === false) return [];
    const present = locks.filter((lock) => fs.existsSync(path.join(root, lock)));
    return [...(present.length ? present : locks.slice(0, 1)), ...folders];
  });
  return [...new Set(shared)];
}
