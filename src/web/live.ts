// The stream of server-sent events that keeps a page up to date.
import type { ServerResponse } from "node:http";
import { messageOf } from "../base/errors";
import { elapsed, sleep } from "../base/process";
import type { Caller } from "../client/caller";
import type { AgentLine, FeedEntry, Need } from "../features/monitor/entry";
import { soundIsOn } from "../features/monitor/sound";
import { type Board, readBoard } from "../team/bell";
import { liveHeartbeat } from "../team/heartbeat";
import { agentWatcher, followFeed, ifWriterRuns, needs } from "../verbs/monitor/follow";
import { teamProblems } from "../verbs/team/status";
import { pageJson } from "./json";

const FEED_LENGTH = 100;
const PULSE_MS = 1500;
const GLANCE_MS = 700;
/** Work can stall, and problems arise, with no event to say so. */
const RECHECK_MS = 20_000;

export interface LiveState extends Pick<Board, "paused" | "limited" | "pending"> {
  team: string;
  /** This one, on a team of several. */
  machine?: string;
  writer: boolean;
  sound: boolean;
  agents: AgentLine[];
  needs: Need[];
  problems: string[];
}

/** The `past` begins a stream. After a `failure`, it ends. By `alive`, a page tells a quiet team from a server that hangs. */
export type News =
  { alive: true } | { past: FeedEntry[] } | { entries: FeedEntry[] } | { glance: LiveState } | { failure: string };

export async function streamNews(operator: () => Caller, response: ServerResponse): Promise<void> {
  const gone = new AbortController();
  const { signal } = gone;
  response.on("close", () => gone.abort());
  response.writeHead(200, { "Content-Type": "text/event-stream" }).flushHeaders();
  const send = (news: News): void => {
    if (!signal.aborted) response.write(`data: ${pageJson(news)}\n\n`);
    // A page that has stopped reading starts afresh when it reconnects.
    if (response.writableLength > 8 << 20) response.destroy();
  };
  const pulse = setInterval(() => send({ alive: true }), PULSE_MS);
  let commits = 0;

  async function feed(): Promise<void> {
    let first = true;
    for await (const batch of followFeed(operator(), { recent: FEED_LENGTH, signal })) {
      const entries = batch.entries.slice(-FEED_LENGTH);
      if (batch.entries.some(({ commit }) => commit)) commits++;
      send(first ? { past: entries } : { entries });
      first = false;
    }
  }

  async function glances(): Promise<void> {
    const lines = agentWatcher(operator().team);
    let [said, asked, checked] = ["", "", ""];
    let [waiting, problems]: [Need[], string[]] = [[], []];
    for (; !signal.aborted; await sleep(GLANCE_MS)) {
      const me = operator();
      const { paths, config } = me.team;
      const agents = await lines(me);
      const writer = liveHeartbeat(paths) !== undefined;
      const period = `${writer} ${Math.floor(elapsed() / RECHECK_MS)}`;
      const moment = `${period} ${commits} ${agents.map(({ state }) => state)}`;
      const found = moment === asked ? undefined : await ifWriterRuns(me, needs);
      if (found) [asked, waiting] = [moment, found];
      if (period !== checked) [checked, problems] = [period, teamProblems(me.team)];
      const { paused, limited, pending } = readBoard(paths);
      const glance = {
        team: config.name,
        machine: me.team.machine,
        writer,
        sound: soundIsOn(paths),
        paused,
        limited,
        pending,
        agents,
        needs: waiting,
        problems,
      };
      if (JSON.stringify(glance) !== said) send({ glance });
      said = JSON.stringify(glance);
    }
  }

  await Promise.all([feed(), glances()]).catch((error: unknown) => send({ failure: messageOf(error) }));
  clearInterval(pulse);
  gone.abort();
  response.end();
}
