import fs from "node:fs";
import path from "node:path";
import { realPath } from "../../base/files";
import { checkoutOf } from "../../team/checkout";
import { commitOf, type Git, gitIn, listed } from "../../team/project-git";
import type { Team } from "../../team/team";
import { doubtfulSetting } from "./refusals";

/**
 * Gives a worktree the submodules that the operator's checkout, `source`, has. They come from there, and never from
 * the URLs in a commit. `how` says whether to fill only `empty` ones, to `move` the others too, or to make all `anew`.
 */
export function fillSubmodules(team: Team, git: Git, source: string, how: "empty" | "move" | "anew"): void {
  if (git.ask("cat-file", "-e", "HEAD:.gitmodules") === undefined) return;
  for (const entry of listed(git.run("ls-files", "--stage", "-z"))) {
    const [, commit, name = ""] = /^160000 (\w+) 0\t(.*)$/s.exec(entry) ?? [];
    const [dir, from] = [path.join(git.dir, name), path.join(source, name)];
    if (!commit || realPath(dir) !== dir) continue;
    if (how === "anew") fs.rmSync(dir, { recursive: true, force: true });
    fs.mkdirSync(dir, { recursive: true });
    if (checkoutOf(from)?.top !== from) continue;
    const inner = gitIn(git, dir);
    if (checkoutOf(dir)?.top !== dir) inner.run("init", "--quiet", "--template=");
    if (doubtfulSetting(team, inner) || (how === "empty" && commitOf(inner, "HEAD"))) continue;
    if (!commitOf(inner, commit)) inner.run("fetch", "--quiet", "--depth=1", "--no-recurse-submodules", from, commit);
    inner.run("checkout", "--quiet", "--detach", commit);
    fillSubmodules(team, inner, from, how);
  }
}
