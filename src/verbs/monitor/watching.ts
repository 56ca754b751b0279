import path from "node:path";
import { misuse } from "../../base/errors";
import { canDraw, warn } from "../../base/terminal";
import { oneLine, printable, visibleJson } from "../../base/text";
import type { Caller, Place } from "../../client/caller";
import { FEED_KINDS, type FeedFilter } from "../../features/monitor/entry";
import { NO_PLAYER } from "../../features/monitor/sound";
import { PACKAGE_DIR } from "../../team/install";
import * as field from "../fields";
import { eventTypes } from "../mail/search";
import { defineVerb } from "../verb";
import { digest } from "./digest";
import { agentWatcher, checkedFilter, type FollowOptions, followFeed, needs } from "./follow";
import { showLive } from "./live";
import { sound } from "./sound";
import { digestText, feedLine } from "./text";

/** Only a warning: it may be an event that has yet to happen. */
async function warnOfUnknown(operator: Caller, events: string[] = []): Promise<void> {
  const others = events.filter((event) => !FEED_KINDS.some((kind) => kind === event));
  const types = others.length ? await eventTypes(operator) : [];
  for (const event of others.filter((it) => !types.includes(it)))
    warn(`There has been no event "${oneLine(event, 40)}" so far. The kinds are: ${FEED_KINDS.join(", ")}.`);
}

async function printFeed(operator: Caller, filter: FeedFilter, recent: number, json: boolean): Promise<never> {
  // The reader has gone, as `head` does.
  process.stdout.on("error", () => process.exit(0));
  for await (const { entries } of followFeed(operator, { ...filter, recent })) {
    const text = entries.map((entry) => `${json ? visibleJson(entry) : feedLine(entry)}\n`).join("");
    await new Promise((written) => process.stdout.write(text, written));
  }
  return process.exit(0);
}

async function serveWeb({ cwd, env }: Place, options: { port: number; json: boolean }): Promise<never> {
  const web: { serve(place: Place, options: object): Promise<void> } = require(
    path.join(PACKAGE_DIR, "dist", "web.js"),
  );
  await web.serve({ cwd, env }, options);
  return process.exit(0);
}

function readSwitch([word]: string[]): boolean | undefined {
  if (word !== undefined && word !== "on" && word !== "off") misuse(`Give on or off, not "${oneLine(word, 40)}".`);
  return word && word === "on";
}

export const verbs = [
  defineVerb({
    name: "monitor",
    access: "operator",
    section: "steer",
    about: "watch the team live; when piped, a line for each event",
    examples: ["monitor", "monitor --agent web --event mail,error", "monitor --json | jq .summary", "monitor --web"],
    input: {
      agents: field.commaList("--agent <@name>", "by or about this member; may be repeated"),
      events: field.commaList(
        "--event <type>",
        `only ${FEED_KINDS.join(", ")}, or an event as \`log\` names it; may be repeated`,
      ),
      recent: field.count("--recent <n>", "when piped, how many past events to begin with", { fallback: [20] }),
      web: field.toggle("--web", "serve a page on 127.0.0.1 instead"),
      port: field.count("--port <n>", "the page's port (default: any that is free)", { parse: field.parsePort }),
    },
    async terminal(operator, { agents, events, recent = 0, web, port }, { json }) {
      if (web && (agents || events)) misuse("--agent and --event are for the terminal. Leave them out with --web.");
      if (!web && port !== undefined) misuse("--port is for the page. Add --web.");
      if (web) return serveWeb(operator, { port: port ?? 0, json });
      const filter = checkedFilter(operator, { agents: agents?.filter(Boolean), events: events?.filter(Boolean) });
      await warnOfUnknown(operator, filter.events);
      return json || !canDraw(1) ? printFeed(operator, filter, recent, json) : showLive(operator, filter);
    },
  }),
  defineVerb({
    name: "monitor feed",
    access: "operator",
    input: { options: field.typed<FollowOptions>() },
    run: (operator, { options }) => followFeed(operator, options),
    streams: true,
    method: (options?: FollowOptions) => ({ options }),
  }),
  defineVerb({
    name: "monitor agents",
    access: "operator",
    run: (operator) => agentWatcher(operator.team)(operator),
    method: true,
  }),
  defineVerb({ name: "monitor needs", access: "operator", run: needs, method: true }),
  defineVerb({
    name: "digest",
    access: "operator",
    section: "steer",
    about: "show what landed, what is stuck, what waits for you, and the cost",
    examples: ["digest --since 12h"],
    input: { since: field.since("24h") },
    run: digest,
    text: digestText,
    method: true,
  }),
  defineVerb({
    name: "sound",
    access: "operator",
    section: "steer",
    about: "play short cues as things happen",
    examples: ["sound on"],
    input: { on: field.toggle("[on|off]", "", { read: readSwitch }) },
    run: (operator, { on }) => sound(operator, on),
    text: ({ on, player }) =>
      on ? `Sound is on, ${player ? `through ${printable(player)}` : `but ${NO_PLAYER}`}.` : "Sound is off.",
    method: (on?: boolean) => ({ on }),
  }),
];
