// The refs that the queue keeps in the project's repository.

import { isWindows, USE_WSL } from "../../base/platform";
import { sandboxObstacle } from "../../sandbox/machine";
import { checkoutOf, HELD_REFS, LANDED } from "../../team/checkout";
import { findProgram, recordedInstall } from "../../team/install";
import { isAwayFromHome } from "../../team/machines";
import { commitOf, type Git } from "../../team/project-git";
import type { Team } from "../../team/team";

/** Why nothing lands by itself, with the way out. */
export function queueObstacle(team: Team): string | undefined {
  const { check, sandbox } = team.config.landing;
  if (isWindows) return `checks can't run on Windows. ${USE_WSL}`;
  if (!check) return `no check is set. Set one: aipass config set landing.check "npm test"`;
  if (isAwayFromHome(team)) return "the home machine lands work, and not this one";
  const env = recordedInstall(team.paths)?.env ?? {};
  if (!checkoutOf(team.root) || !findProgram("git", env))
    return "landing needs git, and a team that lies in a git repository";
  const missing = sandbox && sandboxObstacle(env);
  return missing
    ? `${missing}. Or let checks run agents' code as you: aipass config set landing.sandbox false`
    : undefined;
}

/** So that it outlasts its branch. It does nothing for a commit of another repository. */
export function holdCommit(git: Git, name: string, commit: string): void {
  git.ask("update-ref", `${HELD_REFS}/${name}`, commit);
}

/** Where someone has the team's branch checked out. To move it would change what their index and files mean. */
export function checkedOutAt(git: Git): string | undefined {
  const entries = git.run("worktree", "list", "--porcelain").split("\n\n");
  return entries.find((it) => it.split("\n").includes(`branch refs/heads/${LANDED}`))?.match(/^worktree (.*)/)?.[1];
}

/** Returns the commit that it was at, if `isOurs` doesn't know that. A ref then holds it. */
export function moveBranch(git: Git, tip: string, isOurs: (commit: string) => boolean): string | undefined {
  const was = commitOf(git, `refs/heads/${LANDED}`);
  const stray = was && !isOurs(was) ? was : undefined;
  if (stray) holdCommit(git, `strays/${stray}`, stray);
  git.run("update-ref", "--no-deref", "-m", "aipass: land", `refs/heads/${LANDED}`, tip);
  return stray;
}
