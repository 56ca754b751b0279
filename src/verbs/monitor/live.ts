// The monitor in a terminal: keys, size, and keeping the view up to date.

import { messageOf } from "../../base/errors";
import { sleep } from "../../base/process";
import { isTerminal, write } from "../../base/terminal";
import { count, oneLine } from "../../base/text";
import { type Caller, operatorAt } from "../../client/caller";
import { FEED_KINDS, type FeedFilter } from "../../features/monitor/entry";
import { readBoard } from "../../team/bell";
import { liveHeartbeat } from "../../team/heartbeat";
import { OPERATOR } from "../../team/names";
import { teamProblems } from "../team/status";
import { agentWatcher, auditStamp, followFeed, ifWriterRuns, needs } from "./follow";
import { screenLines, type View } from "./screen";

const KEPT = 1000;
const REFRESH_MS = 500;
/** Some things come to need the operator by time alone. */
const NEEDS_MS = 60_000;
/** The second screen, no cursor and no wrapping; then as it was. */
const [ENTER, LEAVE] = ["\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?1049l"];

/** The choice after the present one; after the last, none. */
function cycled(choices: readonly string[], present: string[] = []): string[] {
  const next = choices[choices.indexOf(present[0] ?? "") + 1];
  return next ? [next] : [];
}

function alertsOf({ team }: Caller): string[] {
  const { paused, limited } = readBoard(team.paths);
  const problems = teamProblems(team).length;
  return [
    !liveHeartbeat(team.paths) && "writer stopped: aipass writer start",
    problems && `${count(problems, "problem")}: aipass status`,
    paused && "wakes paused",
    ...Object.keys(limited).map((runtime) => `${runtime} is at its usage limit`),
  ].filter((alert) => typeof alert === "string");
}

class LiveView {
  private readonly view: View;
  private readonly lines: ReturnType<typeof agentWatcher>;
  private operator: Caller;
  private following = new AbortController();
  private drawn: string[] = [];
  private needsKnown = "";

  constructor(operator: Caller, filter: FeedFilter) {
    this.operator = operator;
    this.lines = agentWatcher(operator.team);
    this.view = { team: operator.team.config.name, alerts: [], agents: [], needs: [], entries: [], filter, back: 0 };
  }

  /** Only the lines that have changed, unless `anew`. */
  draw(anew = false): void {
    const { columns, rows } = process.stdout;
    const lines = screenLines(this.view, { columns: columns || 80, rows: rows || 24, colour: !process.env.NO_COLOR });
    const changed = lines.map((line, i) => (anew || line !== this.drawn[i] ? `\x1b[${i + 1}H\x1b[2K${line}` : ""));
    write(1, changed.join(""));
    this.drawn = lines;
  }

  async refresh(): Promise<void> {
    const { view } = this;
    this.operator = operatorAt(this.operator);
    const { paths } = this.operator.team;
    view.alerts = alertsOf(this.operator);
    view.agents = await this.lines(this.operator);
    const known = [
      auditStamp(paths),
      Math.floor(Date.now() / NEEDS_MS),
      ...view.agents.map(({ state }) => state),
    ].join();
    const found = known === this.needsKnown ? undefined : await ifWriterRuns(this.operator, needs);
    if (found) [this.needsKnown, view.needs] = [known, found];
  }

  complain(error: unknown): void {
    this.view.alerts = [oneLine(messageOf(error), 200)];
  }

  async follow(filter = this.view.filter): Promise<void> {
    const { view } = this;
    this.following.abort();
    this.following = new AbortController();
    const { signal } = this.following;
    Object.assign(view, { filter, entries: [], back: 0 });
    const watcher = { ...this.operator, startsNoWriter: true };
    for await (const { entries } of followFeed(watcher, { ...filter, recent: KEPT, signal })) {
      if (signal.aborted) return;
      view.entries = [...view.entries, ...entries].slice(-KEPT);
      // What one has scrolled to stays in place.
      this.scroll(view.back && entries.length);
    }
  }

  private scroll(by: number): void {
    this.view.back = Math.max(0, Math.min(this.view.back + by, this.view.entries.length - 1));
    this.draw();
  }

  press(key: string): void {
    const { filter, agents } = this.view;
    const page = Math.ceil(process.stdout.rows / 3);
    const moves: Record<string, number> = { A: 1, k: 1, B: -1, j: -1, "5~": page, "6~": -page, F: -KEPT, "4~": -KEPT };
    const filters: Record<string, FeedFilter> = {
      a: { ...filter, agents: cycled([...agents.map(({ name }) => name), OPERATOR], filter.agents) },
      e: { ...filter, events: cycled(FEED_KINDS, filter.events) },
      c: {},
    };
    if (filters[key]) this.follow(filters[key]).catch((error) => this.complain(error));
    else this.scroll(moves[key.length > 2 ? key.slice(2) : key] ?? 0);
  }
}

/** Until the person quits, which ends the process. */
export async function showLive(operator: Caller, filter: FeedFilter): Promise<never> {
  const live = new LiveView(operator, filter);
  // Before the screen is taken, so that a failure is an ordinary error.
  await live.refresh();
  write(1, ENTER);
  process.on("exit", () => write(1, LEAVE));
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => process.exit(0));
  process.stdout.on("resize", () => live.draw(true));
  if (isTerminal(0)) {
    process.stdin.setRawMode(true).on("data", (typed) => {
      // biome-ignore lint/suspicious/noControlCharactersInRegex: that is how keys arrive
      for (const [key] of typed.toString().matchAll(/\x1b[[O][\d;]*[A-Z~]|[\s\S]/g)) {
        if (["q", "\x03", "\x04"].includes(key)) process.exit(0);
        live.press(key);
      }
    });
  }
  live.follow().catch((error) => live.complain(error));
  for (;;) {
    await sleep(REFRESH_MS);
    await live.refresh().catch((error) => live.complain(error));
    live.draw();
  }
}
