// The morning's account: what became of the tasks, what waits for the operator, and what the runs did and cost.

import fs from "node:fs";
import path from "node:path";
import type { Cost } from "../../base/cost";
import { totalCost } from "../../base/cost";
import { within } from "../../base/files";
import { oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { Need } from "../../features/monitor/entry";
import type { runsSinceRule, TaskNews, tasksSinceRule } from "../../features/monitor/work";
import type { RunEntry } from "../../features/wake/rules";
import { findProgram } from "../../team/install";
import { gitIn } from "../../team/project-git";
import type { Agent } from "../../team/team";
import { timeFilter } from "../mail/search";
import { status } from "../team/status";
import { needs } from "./follow";

interface ProjectCommit {
  commit: string;
  date: string;
  subject: string;
}

export interface DigestRun extends RunEntry {
  /** Made in its agent's checkout, to its agent's files, while it ran. */
  commits: ProjectCommit[];
}

export interface Digest extends Cost {
  since: string;
  /** All that waits, however old. */
  needs: Need[];
  paused: boolean;
  /** As `status` gives them. */
  problems: string[];
  tasks: TaskNews[];
  /** Oldest first. */
  runs: DigestRun[];
}

/** From the checkout's reflog, which has what was committed there on any branch, and nothing that was pulled. */
function commitsOf(operator: Caller, agent: Agent, since: string): ProjectCommit[] {
  const { team, env } = operator;
  if (!findProgram("git", env) || !fs.existsSync(agent.dir)) return [];
  const git = gitIn(operator, agent.dir);
  const nested = [...team.agents.values()].filter((it) => it !== agent && within(agent.dir, it.dir));
  const own = [".", ...nested.map(({ dir }) => `:(exclude,literal)${path.relative(agent.dir, dir)}`)];
  const log = ["log", "-g", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD", "--", ...own];
  // A granted path may lie in another repository, which git refuses.
  const granted = agent.writes.map((it) => path.resolve(team.root, it));
  const text = git.ask(...log, ...granted) ?? (granted.length ? git.ask(...log) : "") ?? "";
  const found = [...text.matchAll(/^(\w+) HEAD@\{(\d+)\} (?:commit|cherry-pick|revert)( \(\w+\))?: (.*)$/gm)];
  return found
    .filter((_, i) => found[i - 1]?.[3] !== " (amend)")
    .map(([, commit = "", time, , subject = ""]) => ({
      commit,
      date: new Date(Number(time) * 1000).toISOString(),
      subject: oneLine(subject, 200),
    }))
    .filter(({ date }) => date >= since)
    .reverse();
}

/** Git counts in whole seconds. */
const secondOf = (date: string): string => `${date.slice(0, 19)}.000Z`;

/** `since` is such as `12h`, `3d` or an ISO date; a day unless given. */
export async function digest(operator: Caller, options: { since?: string } = {}): Promise<Digest> {
  const since = timeFilter(options.since ?? "24h") as string;
  const entries = await ask<typeof runsSinceRule>(operator, "runs-since", { since });
  const runs = entries.map((run): DigestRun => ({ ...run, commits: [] }));
  for (const agent of operator.team.agents.values()) {
    const its = runs.filter((run) => run.agent === agent.name);
    for (const commit of its[0] ? commitsOf(operator, agent, secondOf(its[0].started)) : []) {
      const during = ({ started, ended }: RunEntry): boolean =>
        secondOf(started) <= commit.date && (ended === null || commit.date <= ended);
      its.find(during)?.commits.push(commit);
    }
  }
  const { paused, problems } = status(operator.team);
  return {
    since,
    needs: await needs(operator),
    paused,
    problems,
    runs,
    tasks: await ask<typeof tasksSinceRule>(operator, "tasks-since", { since }),
    ...totalCost(runs),
  };
}
