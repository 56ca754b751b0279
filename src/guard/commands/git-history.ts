// In a checkout that agents share, the last commit, the index and the stash are everyone's. So are a remote's branches.

import path from "node:path";
import { branchPrefix } from "../../team/checkout";
import type { Call } from "../shell/call";
import { isOneOf } from "../shell/options";
import { isKnown } from "../touch";

const OWN_PATHS = "would commit what others have staged. Name your own: git commit -- PATHS";

/** As the index has them now. What the line itself stages is judged where it does so. */
function stagedIn(call: Call, top: string): string[] {
  if (!call.scene.disk.has(path.join(top, ".git"))) return [];
  const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
  const args = ["-c", "core.fsmonitor=false", "diff", "--cached", "--name-only", "--no-renames", "--no-ext-diff", "-z"];
  const { stdout } = spawnSync("git", args, { cwd: top, encoding: "utf8", timeout: 10_000, maxBuffer: 1 << 26 });
  return (stdout ?? "")
    .split("\0")
    .filter(Boolean)
    .map((file) => path.join(top, file));
}

export const COMMIT_OPTIONS = "m message F file author date c C t fixup squash trailer cleanup";

function commit(call: Call, top: string): void {
  const { has, operands } = call.options(COMMIT_OPTIONS);
  if (has("dry-run")) return;
  if (has("amend")) call.note("rewrite", "the last commit", { advice: "can add another commit instead." });
  if ((operands.length || has("o only")) && !has("i include")) return;
  for (const file of stagedIn(call, top)) call.note("stage", file, { advice: OWN_PATHS });
}

function reset(call: Call): void {
  const { operands, dashes, has } = call.options();
  // Git takes a missing file for a commit, unless it comes after `--`.
  const isPath = (word: string): boolean => /^[.:/]|\*/.test(word);
  const [first = ""] = operands;
  const paths = has("soft") ? [] : operands.slice(dashes ?? (call.kind(first) !== "none" || isPath(first) ? 0 : 1));
  const advice = "can unstage your own files: git restore --staged -- PATHS";
  if (!paths.length && !has("hard merge keep")) call.note("rewrite", "the index or the last commit", { advice });
  for (const file of paths) call.touch("stage", file, { deep: true, follow: false, advice });
}

export function noteSharedHistory(verb: string, call: Call, top: string): void {
  const { operands, has } = call.options("m");
  if (verb === "commit") commit(call, top);
  if (verb === "reset") reset(call);
  if (verb === "stash" && isOneOf(operands[0], "drop clear")) call.note("rewrite", "the stash");
  if (verb === "read-tree" && !has("n dry-run u")) call.note("rewrite", "the index");
  if (isOneOf(verb, "update-ref symbolic-ref") && /^(HEAD$|refs\/heads\/(?!aipass\/))/.test(operands[0] ?? ""))
    call.note("rewrite", "the last commit");
}

/** Forcing or deleting a remote branch that isn't the agent's. */
export function notePush(call: Call): void {
  const { agent } = call.scene.setting;
  const { operands, has } = call.options("o push-option repo receive-pack exec");
  if (has("n dry-run")) return;
  const all = has("f force force-with-lease d delete mirror prune");
  const refspecs = operands.length > 1 ? operands.slice(1) : [has("all branches mirror prune tags") ? "*" : "HEAD"];
  for (const refspec of refspecs.filter((it) => all || /^[+:]/.test(it))) {
    const branch = refspec.replace(/^\+?(.*:)?(refs\/heads\/)?/, "");
    const isOwn = branch === "HEAD" || !isKnown(branch) ? agent.worktree : branch.startsWith(branchPrefix(agent.name));
    const advice = `may force or delete only branches that start with ${branchPrefix(agent.name)}.`;
    if (!isOwn) call.note("rewrite", `the remote's ${branch === "HEAD" ? "branch" : branch}`, { advice });
  }
}

export function gh(call: Call): void {
  const { operands, has, get } = call.options("R repo b branch");
  const [group, verb] = operands;
  if (group !== "co" && !(group === "pr" && isOneOf(verb, "checkout co"))) {
    call.opaque();
    call.mayRead(call.args);
  } else call.run(["git", "switch", ...(has("detach") ? ["--detach"] : ["-c", get("b branch") ?? "pr"]), "FETCH_HEAD"]);
}
