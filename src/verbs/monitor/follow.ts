// Watching the team. The writer is asked only when the audit has moved.

import path from "node:path";
import { refFolder } from "../../audit/ref";
import { totalCost } from "../../base/cost";
import { misuse } from "../../base/errors";
import { stampSafely } from "../../base/files";
import { sleep } from "../../base/process";
import { count, oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import { newestMail } from "../../client/maildir";
import { activityReader } from "../../features/monitor/activity";
import { type AgentLine, type FeedEntry, type FeedFilter, type Need, passes } from "../../features/monitor/entry";
import type { FeedPage, feedRule } from "../../features/monitor/feed";
import type { needsRule } from "../../features/monitor/needs";
import type { Work, workRule } from "../../features/monitor/work";
import { FOLDERS } from "../../message/entry";
import { readBoard } from "../../team/bell";
import { liveHeartbeat } from "../../team/heartbeat";
import { elsewhere, machineBoard } from "../../team/machines";
import type { TeamPaths } from "../../team/paths";
import { activityOf, type Session, sessionsOf } from "../../team/presence";
import { nameFilter } from "../mail/search";

const LOOK_MS = 200;
const PAGE = 500;
/** How far back a filter looks for its recent entries. */
const FILTERED = 5000;

/** Changes with each commit. */
export function auditStamp(paths: TeamPaths): string {
  return stampSafely(path.join(refFolder(paths.git), "main"));
}

/** Gives nothing if the writer is stopped, or stops before it answers: a watcher must not start it again. */
export async function ifWriterRuns<T>(operator: Caller, question: (me: Caller) => Promise<T>): Promise<T | undefined> {
  if (!liveHeartbeat(operator.team.paths)) return undefined;
  return question({ ...operator, startsNoWriter: true }).catch((error: unknown) => {
    if (liveHeartbeat(operator.team.paths)) throw error;
    return undefined;
  });
}

export interface FollowOptions extends FeedFilter {
  /** Go on after the batch that had this cursor. */
  cursor?: string;
  /** With no cursor, how many recent entries to begin with. 20 unless given. */
  recent?: number;
  signal?: AbortSignal;
}

export interface FeedBatch {
  /** Oldest first. */
  entries: FeedEntry[];
  cursor: string;
}

/** Throws for a name that is nobody's. */
export function checkedFilter(operator: Caller, { agents, events }: FeedFilter): FeedFilter {
  return { agents: agents?.flatMap((name) => nameFilter(operator, name) ?? []), events };
}

function parseCursor(cursor: string): [seq: number, toolsAfter: number] {
  const [, seq, time] = /^(\d{1,15})-(\d{1,15})$/.exec(cursor) ?? misuse(`"${oneLine(cursor, 40)}" is not a cursor.`);
  return [Number(seq), Number(time)];
}

/** The first batch comes at once, even if empty. It starts a writer if there is none, but never again after that. */
export async function* followFeed(operator: Caller, options: FollowOptions = {}): AsyncGenerator<FeedBatch> {
  const { cursor, recent = 20, signal } = options;
  const { paths } = operator.team;
  const tools = activityReader(paths);
  const filter = checkedFilter(operator, options);
  const filtered = filter.agents?.length || filter.events?.length;
  let [seq, toolsAfter]: [number | undefined, number] = cursor ? parseCursor(cursor) : [undefined, 0];
  let seen: string | undefined;
  for (let first = true; !signal?.aborted; first = false) {
    const stamp = auditStamp(paths);
    const limit = seq !== undefined ? PAGE : Math.min(filtered && recent ? FILTERED : recent, FILTERED);
    const next = (me: Caller): Promise<FeedPage> => ask<typeof feedRule>(me, "feed", { after: seq, limit });
    let page: FeedPage | undefined;
    if (first && !operator.startsNoWriter) page = await next(operator);
    else if (stamp !== seen) page = await ifWriterRuns(operator, next).catch(() => undefined);
    if (page) [seq, seen] = [page.seq, page.more ? undefined : stamp];
    const used = page?.more ? [] : tools().filter(({ date }) => !first || Date.parse(date) > toolsAfter);
    toolsAfter = used.reduce((latest, { date }) => Math.max(latest, Date.parse(date)), toolsAfter);
    const all = [...(page?.entries ?? []), ...used].filter((entry) => passes(entry, filter));
    all.sort((a, b) => Date.parse(a.date) - Date.parse(b.date));
    const entries = first && !cursor ? all.slice(Math.max(0, all.length - recent)) : all;
    if (first || entries.length) yield { entries, cursor: `${seq}-${toolsAfter}` };
    if (!page?.more) await sleep(LOOK_MS);
  }
}

/** What waits for the operator, the most pressing first. */
export function needs(operator: Caller): Promise<Need[]> {
  return ask<typeof needsRule>(operator, "needs", {});
}

function midnight(): string {
  return new Date(new Date().setHours(0, 0, 0, 0)).toISOString();
}

type Known = { stamp: string; work: Work[] };

/** Returns a function that gives the agents' lines as they are now. It is cheap to call every second. */
export function agentWatcher({ paths }: Caller["team"]): (operator: Caller) => Promise<AgentLine[]> {
  const tools = activityReader(paths);
  const lastTool = new Map<string, FeedEntry>();
  const unread = new Map<string, { stamp: string; count: number }>();
  let known: Known | undefined;

  const unreadOf = (name: string): number => {
    const stamp = stampSafely(path.join(paths.mail, name, FOLDERS.new));
    if (unread.get(name)?.stamp !== stamp)
      unread.set(name, { stamp, count: newestMail(paths, name, ["new"], 1).counts[0] ?? 0 });
    return unread.get(name)?.count ?? 0;
  };

  return async (operator) => {
    const since = midnight();
    const stamp = `${auditStamp(paths)} ${since}`;
    const workOf = async (me: Caller): Promise<Known> => ({
      stamp,
      work: await ask<typeof workRule>(me, "work", { since }),
    });
    if (!operator.startsNoWriter) known ??= await workOf(operator);
    if (known?.stamp !== stamp) known = (await ifWriterRuns(operator, workOf)) ?? known;
    for (const entry of tools()) lastTool.set(entry.agents[0] ?? "", entry);
    const [board, work] = [readBoard(paths), known?.work ?? []];
    const sightings = machineBoard(operator.team).agents;
    return [...operator.team.agents.values()].map(({ name, role }): AgentLine => {
      const its = work.filter(({ agent }) => agent === name);
      const { cause, task } = its[0] ?? {};
      const run = board.runs[name] ?? null;
      const sessions = sessionsOf(paths, name);
      const state = sightings[name]?.state ?? (run ? "working" : activityOf(sessions));
      const tool = lastTool.get(name);
      const inThisTurn = ({ activity, since }: Session): boolean =>
        activity === "working" && since <= (tool?.date ?? "");
      const busy = run ? tool?.run === run : state === "waiting" || sessions.some(inThisTurn);
      const wakes = state === "working" ? undefined : board.pending[name];
      const machine = elsewhere(operator.team, name);
      const doing = [
        // Or it would pass for one that has stopped and costs nothing.
        machine && `on ${machine}${sightings[name] ? "" : ", which is not heard from"}`,
        task ? `${task.id} ${task.title}` : cause,
        busy && tool?.summary.slice(name.length + 2),
        wakes && `${count(wakes.count, "wake")} pending: ${wakes.reason}`,
      ];
      return {
        ...{ name, role, state, doing: doing.filter(Boolean).join(" · "), run, task: task?.id ?? null },
        ...{ unread: machine ? (sightings[name]?.unread ?? 0) : unreadOf(name), ...totalCost(its) },
      };
    });
  };
}
