import path from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { misuse } from "../base/errors";
import { canDraw, warn } from "../base/terminal";
import { oneLine, printable, visibleJson } from "../base/text";
import { type Caller, here, operatorAt } from "../client/caller";
import { FEED_KINDS, type FeedFilter } from "../features/monitor/entry";
import { NO_PLAYER } from "../features/monitor/sound";
import { PACKAGE_DIR } from "../team/install";
import { eventTypes } from "../verbs/mail/search";
import { digest } from "../verbs/monitor/digest";
import { checkedFilter, followFeed } from "../verbs/monitor/follow";
import { showLive } from "../verbs/monitor/live";
import { sound } from "../verbs/monitor/sound";
import { digestText, feedLine } from "../verbs/monitor/text";
import { action, verb, wholeNumber } from "./command";
import { sinceFlag } from "./flags";

interface MonitorOptions {
  agent?: string[];
  event?: string[];
  recent: number;
  web?: boolean;
  port?: number;
}

function listed(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(",").map((it) => it.trim())].filter(Boolean);
}

function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Give a port, from 0 to 65535.");
  return Number(text);
}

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

async function serveWeb(options: { port: number; json: boolean }): Promise<never> {
  const { serve } = require(path.join(PACKAGE_DIR, "dist", "web.js")) as typeof import("../web/main");
  await serve(here(), options);
  return process.exit(0);
}

function monitorCommand(program: Command): void {
  const examples = [
    "monitor",
    "monitor --agent web --event mail,error",
    "monitor --json | jq .summary",
    "monitor --web",
  ];
  const command = verb(program, "monitor", "watch the team live; when piped, a line for each event", ...examples)
    .option("--agent <@name>", "by or about this member; may be repeated", listed)
    .option("--event <type>", `only ${FEED_KINDS.join(", ")}, or an event as \`log\` names it; may be repeated`, listed)
    .option("--recent <n>", "when piped, how many past events to begin with", wholeNumber, 20)
    .option("--web", "serve a page on 127.0.0.1 instead")
    .option("--port <n>", "the page's port (default: any that is free)", portNumber);
  action<MonitorOptions>(command, async (_, { agent, event, recent, web, port }) => {
    const operator = operatorAt(here());
    const json = Boolean(command.opts().json);
    if (web && (agent || event)) misuse("--agent and --event are for the terminal. Leave them out with --web.");
    if (!web && port !== undefined) misuse("--port is for the page. Add --web.");
    if (web) return serveWeb({ port: port ?? 0, json });
    const filter = checkedFilter(operator, { agents: agent, events: event });
    await warnOfUnknown(operator, event);
    return json || !canDraw(1) ? printFeed(operator, filter, recent, json) : showLive(operator, filter);
  });
}

export function monitorCommands(program: Command): void {
  monitorCommand(program);

  action<{ since?: string }>(
    verb(program, "digest", "show what waits for you, and each run's commits and cost", "digest --since 12h").addOption(
      sinceFlag("24h"),
    ),
    async (_, options) => {
      const found = await digest(operatorAt(here()), options);
      return { json: found, text: digestText(found) };
    },
  );

  action(verb(program, "sound [on|off]", "play short cues as things happen", "sound on"), async ([word]) => {
    if (word !== undefined && word !== "on" && word !== "off") misuse(`Give on or off, not "${oneLine(word, 40)}".`);
    const now = await sound(operatorAt(here()), word === undefined ? undefined : word === "on");
    const how = now.player ? `through ${printable(now.player)}` : `but ${NO_PLAYER}`;
    return { json: now, text: now.on ? `Sound is on, ${how}.` : "Sound is off." };
  });
}
