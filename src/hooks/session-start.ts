import fs from "node:fs";
import { messageOf } from "../base/errors";
import { sleep } from "../base/process";
import { shellWord } from "../base/text";
import type { Caller } from "../client/caller";
import { ask } from "../client/link";
import { isFor, type Lesson } from "../features/knowledge/lesson";
import type { listRule } from "../features/knowledge/lesson-rules";
import { identityExports } from "../runtimes/adapter";
import { hookState, installHooks } from "../runtimes/wiring";
import { sandboxesSessions } from "../sandbox/machine";
import type { AgentSetup } from "../sandbox/policy";
import { preambleFile, prepareConfinement } from "../sandbox/prepare";
import { renewProtectedFiles } from "../sandbox/protected-files";
import { readBell } from "../team/bell";
import { requireSetUp } from "../team/install";
import { isAwayFromHome } from "../team/machines";
import { lessonFiles } from "../verbs/knowledge/notes";
import { nextLines } from "../verbs/tasks/next";
import { briefing, type News } from "./briefing";
import type { Invocation } from "./invocation";
import { dropOldMarks, takeUnannounced } from "./notice";

/** How long the client takes to notice a change to its settings. */
const RELOAD_MS = 4000;

function pinIdentity(setup: AgentSetup, confined: boolean): void {
  const file = process.env.CLAUDE_ENV_FILE;
  const lines = identityExports(setup);
  if (confined) lines.push(`. ${shellWord(preambleFile(setup.team, setup.agent))}`);
  if (file) fs.appendFileSync(file, `${lines.join("\n")}\n`);
}

/** It also starts the writer. Lessons come from there, so that a file planted among them is never given. */
async function newsFor({ team, agent }: AgentSetup): Promise<News> {
  const caller = { team, name: agent.name, cwd: agent.dir, env: process.env };
  // Where the home machine can't be reached, `next` says so.
  const unlessAway = (error: unknown): never[] | Promise<never> => (isAwayFromHome(team) ? [] : Promise.reject(error));
  const [next, lessons] = await Promise.all([nextLines(caller), lessonsToTell(caller).catch(unlessAway)]);
  return {
    next,
    lessons: lessons.filter((it) => it.state === "accepted" && isFor(it.for, agent)),
    toReview: lessons.filter((it) => it.state === "proposed").length,
  };
}

/** Readies the session and the team, and returns what the model is told. No failure keeps it from being told. */
export async function startSession(invocation: Invocation): Promise<string> {
  const { team, agent } = invocation;
  let trouble: string | undefined;
  let news: News | undefined;
  try {
    const setup = { team, agent, install: requireSetUp(team.paths) };
    const trust = process.env.AIPASS_TRUST;
    const confined = trust ? trust === "sandbox" : sandboxesSessions(setup);
    pinIdentity(setup, confined);
    if (confined && !trust) {
      prepareConfinement(setup);
      renewProtectedFiles(setup);
    }
    news = await newsFor(setup);
    // The repository's deny rules and the team's grants may have changed since the hooks were installed.
    if (!process.env.AIPASS_RUN && hookState(setup, true) !== "installed") {
      installHooks(setup);
      await sleep(RELOAD_MS);
    }
    dropOldMarks(team.paths, agent.name);
    // The briefing lists them. But it starts no turn, so what should wake the agent is left to be rung.
    news.untold = takeUnannounced(team.paths, agent.name, readBell(team.paths, agent.name).pending);
  } catch (error) {
    trouble = messageOf(error);
  }
  news ??= { next: [], lessons: lessonFiles(team, agent), toReview: 0 };
  return briefing(team, agent, { ...news, trouble });
}

/** For a session's start: the accepted lessons, and the proposed ones that the caller could accept. */
function lessonsToTell(caller: Caller): Promise<Lesson[]> {
  return ask<typeof listRule>(caller, "lessons", { states: ["proposed", "accepted"], acceptable: true });
}
