// The branches that a git command makes, moves or deletes. Worktrees share them all, so each has an owner.

import fs from "node:fs";
import path from "node:path";
import { lstatIfExists, readIfExists } from "../../base/files";
import { isConfined } from "../../sandbox/policy";
import { checkoutOf } from "../../team/checkout";
import type { Call } from "../shell/call";
import { isOneOf } from "../shell/options";
import { isKnown } from "../touch";

const short = (ref: string): string => ref.replace(/^refs\/heads\//, "");

/** Whether checking this out would put HEAD on a branch, which the next commit then moves. */
function isBranch(call: Call, name: string | undefined): name is string {
  const git = name && isKnown(name) && checkoutOf(call.scene.setting.agent.dir)?.commonDir;
  if (!git || name.length > 250) return false;
  const loose = path.join(git, "refs", "heads", name);
  if (fs.existsSync(loose) && lstatIfExists(loose)?.isFile()) return true;
  return readIfExists(path.join(git, "packed-refs"))?.includes(` refs/heads/${name}\n`) ?? false;
}

function destinations(refspecs: string[]): string[] {
  return refspecs.flatMap((spec) => /:(.+)$/.exec(spec)?.[1] ?? []).filter((ref) => !ref.startsWith("refs/remotes/"));
}

function entered(call: Call): string[] {
  const options = call.options("b B c C create force-create orphan");
  const made = options.all("b B c C create force-create orphan");
  const [target] = options.operands;
  if (made.length || options.has("d detach") || options.operands.length > 1 || options.dashes === 0) return made;
  return isBranch(call, target) ? [target] : [];
}

function named(call: Call): string[] {
  const options = call.options("u set-upstream-to format sort");
  const { operands } = options;
  if (options.has("l list a all r remotes contains no-contains merged no-merged points-at show-current")) return [];
  if (options.has("d D delete m M move")) return operands;
  return options.has("c C copy") ? operands.slice(-1) : operands.slice(0, 1);
}

function branches(verb: string, call: Call): string[] {
  const { operands, has, all } = call.options("m b B reason onto x exec s strategy X strategy-option");
  if (isOneOf(verb, "checkout switch")) return entered(call);
  if (verb === "branch") return named(call);
  if (verb === "update-ref") return has("stdin") ? ["*"] : operands.slice(0, 1);
  if (verb === "symbolic-ref") return operands.length > 1 ? operands : [];
  if (isOneOf(verb, "fetch pull")) return destinations(operands.slice(1));
  // To a remote, it is the remote that decides.
  if (verb === "push" && /^[./]/.test(operands[0] ?? ""))
    return has("d delete") ? operands.slice(1) : destinations(operands.slice(1));
  if (verb === "rebase") return operands.slice(has("root") ? 0 : 1).filter((it) => isBranch(call, it));
  if (verb !== "worktree" || operands[0] !== "add" || has("d detach")) return [];
  return has("b B") ? all("b B") : operands.slice(2).filter((it) => isBranch(call, it));
}

/** These end by deleting a ref, which locks packed-refs. In the sandbox that fails, and leaves the worktree stuck. */
function noteReplay(verb: string, call: Call): void {
  const { agent, env } = call.scene.setting;
  const replays = isOneOf(verb, "rebase cherry-pick") && !call.options().has("abort quit n no-commit");
  const git = replays && agent.worktree && isConfined(agent, env) && checkoutOf(agent.dir);
  const advice = `${verb} can't finish in the sandbox. Use git merge, or git cherry-pick --no-commit.`;
  if (git) call.write(path.join(git.commonDir, "packed-refs"), { advice });
}

export function noteBranches(verb: string, call: Call): void {
  noteReplay(verb, call);
  for (const ref of branches(verb, call)) if (ref !== "HEAD" && !ref.startsWith("\0")) call.note("branch", short(ref));
}
