import fs from "node:fs";
import path from "node:path";
import { listIfExists, lstatIfExists, readIfExists, removeFile, writeAtomic, writeIfAbsent } from "../base/files";
import { PACKAGE_DIR } from "./install";
import { OPERATOR } from "./names";
import { agentFile, type TeamPaths } from "./paths";
import { setAside } from "./strays";

const AGENT_IGNORES = "/.gitignore\n/outbox/\n/team-root\n";
const MAILDIR = ["tmp", "new", "cur", "done", "files", "refused"];

/** `git clean -fdx` spares a folder that looks like a repository. */
export function spareFromClean(folder: string): void {
  for (const dir of ["objects", "refs"]) fs.mkdirSync(path.join(folder, ".git", dir), { recursive: true });
  writeIfAbsent(path.join(folder, ".git", "HEAD"), "ref: refs/heads/main\n");
  writeIfAbsent(path.join(folder, ".gitignore"), "*\n");
}

/** Makes whatever is missing of the team's own folders. */
export function makeHome(paths: TeamPaths): void {
  // It ignores itself too, so that a teammate without this package sees only team.json and the roles.
  writeIfAbsent(path.join(paths.home, ".gitignore"), "*\n!/team.json\n!/roles/\n!/roles/**\n");
  for (const dir of [paths.receipts, path.join(paths.home, OPERATOR, "outbox")]) fs.mkdirSync(dir, { recursive: true });

  fs.mkdirSync(paths.keys, { recursive: true, mode: 0o700 });
  spareFromClean(paths.keys);

  const schema = readIfExists(path.join(PACKAGE_DIR, "dist", "team.schema.json"));
  if (schema) writeAtomic(path.join(paths.home, "team.schema.json"), schema);
}

export function makeMaildir(paths: TeamPaths, member: string): void {
  for (const dir of ["", ...MAILDIR].map((folder) => path.join(paths.mail, member, folder))) {
    const stats = lstatIfExists(dir);
    if (stats?.isDirectory()) continue;
    if (stats) setAside(paths, dir, path.basename(dir));
    fs.mkdirSync(dir, { recursive: true });
  }
  fs.mkdirSync(path.join(paths.receipts, member), { recursive: true });
}

export function hasMaildir(paths: TeamPaths, member: string): boolean {
  return lstatIfExists(path.join(paths.mail, member, "new"))?.isDirectory() ?? false;
}

export function makeOutbox(agentDir: string): void {
  writeIfAbsent(agentFile(agentDir, ".gitignore"), AGENT_IGNORES);
  fs.mkdirSync(agentFile(agentDir, "outbox"), { recursive: true });
}

/** Unless something still lies in it. */
export function removeOutbox(agentDir: string): void {
  const outbox = agentFile(agentDir, "outbox");
  if (!lstatIfExists(outbox)?.isDirectory() || listIfExists(outbox).length) return;
  fs.rmdirSync(outbox);
  const ignores = agentFile(agentDir, ".gitignore");
  if (readIfExists(ignores)?.toString() === AGENT_IGNORES) removeFile(ignores);
}
