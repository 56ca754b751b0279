// For a protected base: the team's branch goes to the remote, with one draft pull request.

import { spawnSync } from "node:child_process";
import { costText, totalCost } from "../../base/cost";
import { fail, refuse } from "../../base/errors";
import { count, oneLine, shellWord } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { LandedTask, wasTipRule } from "../../features/landing/feature";
import { shortCommit } from "../../features/tasks/task";
import { LANDED } from "../../team/checkout";
import { findProgram } from "../../team/install";
import { checkNotCopy } from "../../team/place";
import { baseOf, type Git, projectGit } from "../../team/project-git";
import { landedWork } from "./operator-merge";

export interface Published {
  commit: string;
  remote: string;
  base: string;
  tasks: string[];
  /** Its URL. None where `gh` is not installed. */
  pullRequest: string | null;
}

const REF = `refs/heads/${LANDED}`;
/** GitHub takes 65,536 characters. */
const MAX_BODY = 60_000;

/** In a cell of a table. As code, it mentions nobody, closes no issue and holds no markup. */
const literal = (text: string): string => `\`${oneLine(text, 200).replaceAll("`", "'").replaceAll("|", "\\|")}\``;

function rowOf({ id, title, review, check, ...spent }: LandedTask): string {
  const checked = check ? `${literal(check.command)} ${check.status}${check.flaky ? ", flaky" : ""}` : "";
  const people = [review?.author, review?.reviewer].map((name) => literal(name ?? ""));
  const cost = `${costText(spent)}, ${count(Math.round(spent.tokens), "token")}`;
  return `| ${[`${id} ${literal(title)}`, ...people, checked, cost].join(" | ")} |\n`;
}

function bodyOf(tasks: LandedTask[]): string {
  const table = `| Task | Author | Approver | Check | Cost |\n|---|---|---|---|---|\n${tasks.map(rowOf).join("")}`;
  const shown =
    table.length > MAX_BODY
      ? `${table.slice(0, table.lastIndexOf("\n", MAX_BODY))}\n\nThe commits name the other tasks.\n`
      : table;
  return `${shown}\nTotal: ${costText(totalCost(tasks))}.\n`;
}

async function push(operator: Caller, git: Git, remote: string, tip: string): Promise<void> {
  const [there = ""] = git.run("ls-remote", "--", remote, REF).split("\t");
  if (there && !(await ask<typeof wasTipRule>(operator, "was-tip", { commit: there })))
    refuse(
      `${remote}'s ${LANDED} is at ${shortCommit(there)}, which this team didn't put there. Nothing was pushed. Keep what you need of it, then: git push ${shellWord(remote)} --delete ${LANDED}`,
    );
  // No hook runs, and it is a hook that sends LFS files.
  if (git.ask("lfs", "ls-files", "--name-only", tip)) git.run("lfs", "push", remote, tip);
  git.run("push", "--quiet", `--force-with-lease=${REF}:${there}`, "--", remote, `${tip}:${REF}`);
}

function pullRequest({ env }: Caller, git: Git, base: string, tasks: LandedTask[]): string {
  const gh = (args: string[], input = ""): string => {
    const { status, stdout, stderr } = spawnSync("gh", ["pr", ...args], { cwd: git.dir, env, input, encoding: "utf8" });
    return status === 0
      ? stdout.trim()
      : fail(`${LANDED} was pushed, but \`gh pr ${args[0]}\` failed: ${oneLine(stderr ?? "", 500)}`);
  };
  const branches = ["--head", LANDED, "--base", base];
  const open = JSON.parse(gh(["list", ...branches, "--state", "open", "--json", "number,url,isCrossRepository"]));
  // Anyone's fork can have a branch of this name.
  const found = (open as { number: number; url: string; isCrossRepository: boolean }[]).find(
    (it) => !it.isCrossRepository,
  );
  const text = ["--title", `${count(tasks.length, "task")} from ${LANDED}`, "--body-file", "-"];
  const said = gh(
    [...(found ? ["edit", String(found.number)] : ["create", "--draft", ...branches]), ...text],
    bodyOf(tasks),
  );
  return found?.url ?? said.split("\n").at(-1) ?? "";
}

export async function publish(operator: Caller, named?: string, seen?: string[]): Promise<Published> {
  const { team, env } = operator;
  checkNotCopy(team.root);
  const { tip, tasks } = await landedWork(operator, seen);
  const git = projectGit(operator, team);
  const base = git && baseOf(team, git);
  if (!tip || !git || !base) refuse("No landed work waits for the base. See `aipass task list`.");
  const remote = named ?? git.ask("config", `branch.${base}.remote`) ?? "origin";
  if (!git.run("remote").split("\n").includes(remote))
    refuse(`The project has no remote ${oneLine(remote)}. Add it with \`git remote add\`, or name one with --remote.`);
  await push(operator, git, remote, tip);
  const url = findProgram("gh", env) ? pullRequest(operator, git, base, tasks) : null;
  return { commit: tip, remote, base, tasks: tasks.map(({ id }) => id), pullRequest: url };
}
