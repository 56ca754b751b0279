// The kinds of monorepo: where each keeps its packages, and what they all write.

import fs from "node:fs";
import path from "node:path";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import { messageOf } from "../../base/errors";
import { listIfExists, lstatIfExists, readIfExists, realPath, within } from "../../base/files";
import { matches, stepsOf } from "../../base/globs";
import { decodeText, oneLine } from "../../base/text";
import { valueAt } from "../../base/tree";

const PARSERS: Record<string, (text: string) => unknown> = {
  ".json": JSON.parse,
  ".toml": (text) => parseToml(text, { integersAsBigInt: "asNeeded" }),
  ".yaml": (text) => parseYaml(text, { logLevel: "error", uniqueKeys: false }),
};

/** What a manifest holds; for one in another format, its text. Nothing if it is missing or broken. */
export function readManifest(file: string, onBroken?: (error: unknown) => void): unknown {
  const bytes = readIfExists(file);
  const text = bytes && decodeText(bytes);
  try {
    return text && (PARSERS[path.extname(file)] ?? String)(text);
  } catch (error) {
    return onBroken?.(error);
  }
}

const strings = (list: unknown): string[] => [list].flat().filter((it) => typeof it === "string");

function memberPatterns(table: unknown): string[] {
  return [...strings(valueAt(table, ["members"])), ...strings(valueAt(table, ["exclude"])).map((it) => `!${it}`)];
}

const listedPackages = (value: unknown): string[] => strings(valueAt(value, ["packages"]) ?? value);

function goPatterns(text: unknown): string[] {
  const uses = [
    ...String(text)
      .replace(/\/\/.*/g, "")
      .matchAll(/^\s*use\s*(?:\(([^)]*)\)|(.+))/gm),
  ];
  return uses
    .flatMap(([, block, one]) => (block ?? one ?? "").split(/[\r\n]/))
    .map((it) => it.trim().replace(/^["`]|["`]$/g, ""));
}

interface Kind {
  /** The file that lists the packages, and where in it. */
  marker: string;
  key: string[];
  patterns(value: unknown): string[];
  /** The file that each package has. */
  manifest: string;
  /** What adding a dependency to a package writes at the root. */
  locks: string[];
  folders: string[];
}

const KINDS: Kind[] = [
  {
    marker: "pnpm-workspace.yaml",
    key: [],
    patterns: listedPackages,
    manifest: "package.json",
    locks: ["pnpm-lock.yaml"],
    folders: ["node_modules"],
  },
  {
    marker: "package.json",
    key: ["workspaces"],
    patterns: listedPackages,
    manifest: "package.json",
    locks: ["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "bun.lock", "bun.lockb"],
    folders: ["node_modules"],
  },
  {
    marker: "Cargo.toml",
    key: ["workspace"],
    patterns: memberPatterns,
    manifest: "Cargo.toml",
    locks: ["Cargo.lock"],
    folders: ["target"],
  },
  {
    marker: "pyproject.toml",
    key: ["tool", "uv", "workspace"],
    patterns: memberPatterns,
    manifest: "pyproject.toml",
    locks: ["uv.lock"],
    folders: [".venv"],
  },
  { marker: "go.work", key: [], patterns: goPatterns, manifest: "go.mod", locks: ["go.work.sum"], folders: [] },
];

function foldersAt(dir: string, steps: string[]): string[] {
  const [step, ...rest] = steps;
  if (step === undefined) return [dir];
  if (!/[*?[]/.test(step)) return foldersAt(path.join(dir, step), rest);
  const children = listIfExists(dir)
    .filter((name) => !/^(\.|node_modules$)/.test(name))
    .map((name) => path.join(dir, name))
    // A folder with a .git is another checkout, such as an agent's worktree.
    .filter((it) => lstatIfExists(it)?.isDirectory() && !(step === "**" && fs.existsSync(path.join(it, ".git"))));
  if (step === "**") return [...foldersAt(dir, rest), ...children.flatMap((it) => foldersAt(it, steps))];
  return children.filter((it) => matches(step, path.basename(it), true)).flatMap((it) => foldersAt(it, rest));
}

/** The manifest of each package. */
export function manifests(root: string): string[] {
  return KINDS.flatMap(({ marker, key, manifest, patterns }) => {
    const all = patterns(valueAt(readManifest(path.join(root, marker)), key)).filter(Boolean);
    const dirs = (some: string[]): string[] =>
      some
        .filter((it) => !path.isAbsolute(it))
        .flatMap((it) => stepsOf(it.replaceAll("\\", "/")))
        .flatMap((steps) => foldersAt(root, steps));
    const excluded = new Set(dirs(all.flatMap((it) => (it.startsWith("!") ? it.slice(1) : []))));
    return dirs(all.filter((it) => !it.startsWith("!")))
      .filter((dir) => dir !== root && within(root, dir) && realPath(dir) === dir && !excluded.has(dir))
      .map((dir) => path.join(dir, manifest))
      .filter((file) => fs.existsSync(file));
  });
}

/** The paths that all of a workspace's packages write. */
export function workspacePaths(root: string): string[] {
  const shared = KINDS.flatMap(({ marker, key, locks, folders }) => {
    if (valueAt(readManifest(path.join(root, marker)), key) === undefined) return [];
    const present = locks.filter((lock) => fs.existsSync(path.join(root, lock)));
    return [...(present.length ? present : locks.slice(0, 1)), ...folders];
  });
  return [...new Set(shared)];
}

export function workspaceProblems(root: string): string[] {
  const problems: string[] = [];
  for (const { marker } of KINDS) {
    readManifest(path.join(root, marker), (error) => {
      problems.push(`${marker} can't be read, so no packages were found in it. Mend it: ${oneLine(messageOf(error))}`);
    });
  }
  return problems;
}
