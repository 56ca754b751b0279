// The audit's copy in another git repository.
import path from "node:path";
import type { Env } from "../team/find";
import { git, type Repository } from "./mirror-git";

export const MAIN = "refs/heads/main";

/** Makes a path absolute, so that git takes it for neither a flag nor a remote's name. */
export function remoteOf(url: string, from: string, { HOME }: Env): string {
  // As git tells them apart: `host:path` and `scheme://` have a colon before any slash.
  if (/^[^/]+:/.test(url) && !path.isAbsolute(url)) return url;
  return HOME && url.startsWith("~/") ? path.join(HOME, url.slice(2)) : path.resolve(from, url);
}

/** Never by force. */
export async function push(repository: Repository, remote: string, commit: string): Promise<void> {
  const flags = ["--porcelain", "--progress", "--no-verify", "--no-follow-tags", "--no-signed"];
  // The hooks of a mirror on this machine would run as the writer, outside every sandbox.
  if (path.isAbsolute(remote) || remote.startsWith("file:"))
    flags.push("--receive-pack=git -c core.hooksPath=/dev/null -c core.alternateRefsCommand=true receive-pack");
  await git(repository, "push", ...flags, "--", remote, `${commit}:${MAIN}`);
}

/** Whether a push failed because the mirror has commits that the audit lacks. */
export function hasDiverged(reason: string): boolean {
  return /^\[rejected\] \((fetch first|non-fast-forward)\)/.test(reason);
}

/** Fetches the mirror's branch into an empty audit, as one checked pack, and returns its newest commit. */
export async function fetchAll(repository: Repository, remote: string): Promise<string> {
  const settings = ["-c", "fetch.unpackLimit=1", "-c", "fetch.fsckObjects=true"];
  await git(repository, ...settings, "fetch", "--progress", "--no-tags", "--", remote, `${MAIN}:${MAIN}`);
  return (await git(repository, "rev-parse", MAIN)).trim();
}
