// Finds out in the evening whether the check can pass in its sandbox. If it can't, nothing lands all night.

import { spawnSync } from "node:child_process";
import path from "node:path";
import { fail } from "../../base/errors";
import { warn } from "../../base/terminal";
import { endOf } from "../../base/text";
import type { Caller } from "../../client/caller";
import { queueObstacle } from "../../features/landing/branch";
import { builtEnv, requireSetUp } from "../../team/install";
import { baseOf, commitOf, projectGit } from "../../team/project-git";

export function tryCheck(caller: Caller): string {
  const { team, env } = caller;
  const obstacle = queueObstacle(team);
  if (obstacle) fail(`Nothing lands, because ${obstacle}`);
  const git = projectGit(caller, team);
  const base = git && baseOf(team, git);
  const commit =
    (base && commitOf(git, `refs/heads/${base}`)) ||
    fail("There is no base branch. Name one: aipass config set landing.base BRANCH");
  const install = requireSetUp(team.paths);
  warn(`Running the landing check on ${base}.`);
  const args = [path.join(install.package, "dist", "landing.js"), team.root, "", commit];
  const { stdout, stderr } = spawnSync(install.node, args, {
    env: builtEnv(install, team.config.env, env),
    encoding: "utf8",
    maxBuffer: 1 << 24,
  });
  const { exit, log }: { exit: number; log: string } = stdout ? JSON.parse(stdout) : { exit: 1, log: stderr };
  if (exit)
    fail(
      `It fails on ${base}, so nothing would land. Mend that, or landing.setup or landing.check. Its log ends: ${endOf(log, 800)}`,
    );
  return `\`${team.config.landing.check}\` passes on ${base}, run as the queue runs it`;
}
