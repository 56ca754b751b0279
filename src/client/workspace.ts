import fs from "node:fs";
import path from "node:path";
import { readIfExists } from "../team/files";

/** A file that marks a workspace, and what adding a dependency to one of its packages writes at the root. */
const WORKSPACES: { marker: string; holds: RegExp; locks: string[]; folders: string[] }[] = [
  { marker: "pnpm-workspace.yaml", holds: /^/, locks: ["pnpm-lock.yaml"], folders: ["node_modules"] },
  {
    marker: "package.json",
    holds: /"workspaces"\s*:/,
    locks: ["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "bun.lock", "bun.lockb"],
    folders: ["node_modules"],
  },
  { marker: "Cargo.toml", holds: /^\[workspace\]/m, locks: ["Cargo.lock"], folders: ["target"] },
  { marker: "pyproject.toml", holds: /^\[tool\.uv\.workspace\]/m, locks: ["uv.lock"], folders: [".venv"] },
  { marker: "go.work", holds: /^/, locks: ["go.work.sum"], folders: [] },
];

/** The paths that all of a workspace's packages write. */
export function workspacePaths(root: string): string[] {
  const shared = WORKSPACES.flatMap(({ marker, holds, locks, folders }) => {
    const text = readIfExists(path.join(root, marker))?.toString();
    if (text === undefined || !holds.test(text)) return [];
    const present = locks.filter((lock) => fs.existsSync(path.join(root, lock)));
    return [...(present.length ? present : locks.slice(0, 1)), ...folders];
  });
  return [...new Set(shared)];
}
