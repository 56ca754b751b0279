// Checks a commit in a checkout that no agent can write. The code under test can, so nothing there is trusted or kept.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fail, messageOf, quietly } from "../../base/errors";
import { removeFile, writeAtomic, writeMakingDirs } from "../../base/files";
import { shellWord } from "../../base/text";
import { exclude } from "../../runtimes/ignoring";
import { readsAndReach } from "../../sandbox/confinement";
import { cachesOf } from "../../sandbox/packages";
import type { AgentSetup } from "../../sandbox/policy";
import { makeCaches, preamble } from "../../sandbox/prepare";
import { type Checkout, checkoutOf } from "../../team/checkout";
import { requireSetUp } from "../../team/install";
import { checkLog } from "../../team/paths";
import { type Git, gitIn } from "../../team/project-git";
import { type Agent, type Team, teamFrom } from "../../team/team";
import { CHECKS_FOLDER, worktreePlace } from "../../team/worktrees";
import type { Job } from "./job";
import { runLine } from "./line";
import type { CheckData } from "./store";
import { fillSubmodules } from "./submodules";

/** A checkout for checks, and the folder of its index. */
interface Place {
  dir: string;
  gitDir: string;
}

/** It is a worktree that git doesn't list, with its index among the team's own files. */
function checkOut(team: Team, project: Checkout, { dir, gitDir }: Place, commit: string): void {
  writeMakingDirs(path.join(gitDir, "commondir"), `${project.commonDir}\n`);
  writeAtomic(path.join(gitDir, "HEAD"), `${commit}\n`);
  removeFile(path.join(gitDir, "index.lock"));
  fs.mkdirSync(dir, { recursive: true });
  fs.rmSync(path.join(dir, ".git"), { recursive: true, force: true });
  fs.writeFileSync(path.join(dir, ".git"), `gitdir: ${gitDir}\n`);
  exclude(dir);
  const git = gitIn(process, dir, ["core.trustctime=true", "core.checkStat=default", "core.ignoreStat=false"]);
  const renew = (): void => {
    git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", "--no-sparse-checkout", commit);
    git.run("clean", "-ffdxq");
  };
  try {
    renew();
  } catch {
    // Tests can leave folders that their owner may not write.
    spawnSync("chmod", ["-R", "u+rwX", dir]);
    renew();
  }
  fillSubmodules(team, git, project.top, "anew");
}

/** The code gets the hosts, ports and credentials that it had in its author's sandbox. */
function setupFor(team: Team, author: string): AgentSetup {
  const plain = (): Agent => teamFrom(team.root, { version: 1, name: "t", agents: { a: {} } }).agents.get("a") as Agent;
  return { team, agent: team.agents.get(author) ?? plain(), install: requireSetUp(team.paths) };
}

export class Checker {
  /** Those that were run, and not known already. */
  readonly checks: CheckData[] = [];

  constructor(
    private readonly team: Team,
    private readonly git: Git,
    private readonly job: Job,
  ) {}

  /** Whether a commit fails without the change. An earlier pass doesn't count, since the machine may have changed. */
  async isRedWithout(commit: string, author: string, isBranch = true): Promise<boolean> {
    const check = await this.check(commit, author, ({ exit }) => exit !== 0);
    if (isBranch) check.branch = true;
    return check.exit !== 0;
  }

  /** A failure is tried once more. */
  async check(commit: string, author: string, counts = (_: CheckData): boolean => true): Promise<CheckData> {
    const tree = this.git.run("rev-parse", `${commit}^{tree}`);
    const known = [...this.job.known.filter(counts), ...this.checks].findLast((it) => it.tree === tree);
    if (known) return known;
    const first = await this.run(commit, tree, author);
    const second = first.exit ? await this.run(commit, tree, author) : undefined;
    if (second && !second.exit) second.flaky = true;
    return second ?? first;
  }

  private async run(commit: string, tree: string, author: string): Promise<CheckData> {
    const { team, job } = this;
    const { setup, check: command } = job.settings;
    const [date, began] = [new Date().toISOString(), performance.now()];
    const { exit, log } = await runLines(team, job, placeOf(team), commit, author);
    const bytes = Buffer.from(log);
    const digest = createHash("sha256").update(bytes).digest("hex");
    writeMakingDirs(checkLog(team.paths, digest), bytes, { durable: true });
    const seconds = Math.round((performance.now() - began) / 100) / 10;
    const task = job.kind === "base" ? undefined : job.task.id;
    const data = { commit, tree, setup, command, exit, digest, date, seconds, task };
    this.checks.push(data);
    return data;
  }
}

async function runLines(
  team: Team,
  job: Pick<Job, "id" | "settings">,
  place: Place,
  commit: string,
  author: string,
): Promise<{ exit: number; log: string }> {
  const { setup, check, minutes, sandbox } = job.settings;
  const project = checkoutOf(team.root) ?? fail(`${team.root} is in no git repository.`);
  const { dir } = place;
  try {
    checkOut(team, project, place, commit);
  } catch (error) {
    return { exit: 1, log: `It can't be checked out: ${messageOf(error)}\n` };
  }
  const agentSetup = setupFor(team, author);
  makeCaches(agentSetup.install);
  const reach = readsAndReach(agentSetup);
  const lfs = [path.join(project.commonDir, "lfs")].filter((it) => fs.existsSync(it));
  const allowWrite = [dir, ...lfs, ...cachesOf(agentSetup.install.env)];
  const confinement = { ...reach, allowWrite, denyWrite: [path.join(dir, ".git")] };
  const steps = [setup ?? [], check]
    .flat()
    .map((it) => `printf '$ %s\\n' ${shellWord(it)} && /bin/sh -c ${shellWord(it)}`);
  return runLine({
    id: job.id,
    line: [`cd ./${shellWord(path.relative(project.top, team.root))}`, ...steps].join(" && "),
    cwd: dir,
    minutes,
    sandbox: sandbox
      ? { confinement, preamble: preamble(agentSetup.install.env, reach.ports), paths: team.paths }
      : undefined,
  });
}

function placeOf(team: Team, suffix = ""): Place {
  return {
    dir: worktreePlace(team.root, CHECKS_FOLDER).dir + suffix,
    gitDir: path.join(team.paths.local, "landing", `git${suffix}`),
  };
}

/** For `doctor`: checks a commit as the queue would, but in a checkout of its own, and records nothing. */
export async function tryLines(team: Team, commit: string): Promise<{ exit: number; log: string }> {
  const place = placeOf(team, `-trial-${process.pid}`);
  const settings = { ...team.config.landing, check: team.config.landing.check ?? "" };
  const author = [...team.agents.values()].find(({ worktree }) => worktree)?.name ?? "";
  try {
    return await runLines(team, { id: `trial-${process.pid}`, settings }, place, commit, author);
  } finally {
    for (const dir of Object.values(place)) quietly(() => fs.rmSync(dir, { recursive: true, force: true }));
  }
}
