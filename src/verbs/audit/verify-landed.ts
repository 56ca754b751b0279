// The team's branch in the project, against the signed events that moved it.

import path from "node:path";
import { LANDED } from "../../team/checkout";
import { findProgram, requireSetUp } from "../../team/install";
import type { TeamPaths } from "../../team/paths";
import { baseOf, commitOf, projectGit } from "../../team/project-git";
import { loadTeam } from "../../team/team";
import type { Problem } from "./verify";

/** Reads the branch now, since it moves only after its event. What it returns judges it by those events' commits. */
export function readLanded(paths: TeamPaths): (recorded: string[]) => Problem[] {
  const [root, install] = [path.dirname(paths.home), requireSetUp(paths)];
  const git = findProgram("git", install.env) && projectGit(install, { root });
  const tip = git && commitOf(git, `refs/heads/${LANDED}`);
  return (recorded) => {
    // A commit's id covers all that it is built on.
    if (!git || !tip || recorded.includes(tip)) return [];
    const base = commitOf(git, `refs/heads/${baseOf(loadTeam(root), git)}`);
    const line = git.run("rev-list", "--first-parent", "-100", tip, ...(base ? [`^${base}`] : []), "--").split("\n");
    const end = line.findIndex((commit) => !commit || recorded.includes(commit));
    const last = recorded.at(-1);
    const wayOut = last ? `git branch --force ${LANDED} ${last}` : `git branch --move ${LANDED} OTHER-NAME`;
    const message = `This commit is on ${LANDED}, but the audit has no check or approval for it. To take it off: ${wayOut}`;
    return line.slice(0, end < 0 ? undefined : end).map((commit) => ({ kind: "planted", commit, message }));
  };
}
