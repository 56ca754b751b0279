// The monitor's screen: a pure function from what is known to lines of text.

import { shortCost, totalCost } from "../../base/cost";
import { age } from "../../base/table";
import { count, oneLine } from "../../base/text";
import type { AgentLine, FeedEntry, FeedFilter, FeedKind, Need } from "../../features/monitor/entry";
import { clock, day, tokenCount } from "./text";

export interface View {
  team: string;
  /** What is wrong with the team as a whole, in a few words. */
  alerts: string[];
  agents: AgentLine[];
  needs: Need[];
  entries: FeedEntry[];
  filter: FeedFilter;
  /** How many of the newest entries are scrolled out of sight. */
  back: number;
}

export interface Screen {
  columns: number;
  rows: number;
  colour: boolean;
}

const [BOLD, DIM, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN] = [1, 2, 31, 32, 33, 34, 35, 36] as const;

type Span = [text: string, style?: number];
type Line = Span[];

const KIND_STYLES: Record<FeedKind, number> = {
  ...{ mail: CYAN, wake: MAGENTA, tool: DIM, refusal: YELLOW },
  ...{ error: RED, task: BLUE, done: GREEN, other: DIM },
};

/** In the order in which agents keep their line on a small screen. */
const STATES: Record<AgentLine["state"], Span> = {
  waiting: ["◆ waiting", YELLOW],
  working: ["● working", GREEN],
  idle: ["○ idle   ", CYAN],
  stopped: ["· stopped", DIM],
};

const WIDE =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;

function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return [...text].reduce((sum, char) => sum + (/[\p{Mn}\p{Cf}]/u.test(char) ? 0 : WIDE.test(char) ? 2 : 1), 0);
}

function cut(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let [kept, room] = ["", width - 1];
  for (const char of text) {
    room -= widthOf(char);
    if (room < 0) break;
    kept += char;
  }
  return width > 0 ? `${kept}…` : "";
}

function draw(line: Line, { columns, colour }: Screen): string {
  let room = columns - 1;
  const drawn = line.map(([whole, style]) => {
    const text = cut(whole, room);
    room = text === whole ? room - widthOf(text) : 0;
    return colour && style && text ? `\x1b[${style}m${text}\x1b[0m` : text;
  });
  return ` ${drawn.join("")}`;
}

function heading(title: Line, { columns }: Screen): Line {
  const used = title.reduce((sum, [text]) => sum + widthOf(text), 0);
  return [...title, [` ${"─".repeat(Math.max(0, columns - used - 3))}`, DIM]];
}

function titleLine({ team, alerts, agents }: View): Line {
  const working = agents.filter(({ state }) => state === "working").length;
  const spent = shortCost(totalCost(agents));
  return [
    [team, BOLD],
    ...alerts.map((alert): Span => [`  ${alert}`, YELLOW]),
    [`  ${working} of ${count(agents.length, "agent")} working · ${spent} today`, DIM],
  ];
}

function agentLines({ agents, filter }: View, room: number, { columns }: Screen): Line[] {
  if (!agents.length) return [[["No agents yet. Add one: aipass agent add NAME", DIM]]];
  const rank = ({ name, state }: AgentLine): number =>
    filter.agents?.includes(name) ? -1 : Object.keys(STATES).indexOf(state);
  const kept = agents
    .toSorted((a, b) => rank(a) - rank(b))
    .slice(0, agents.length > room ? Math.max(1, room - 1) : room);
  const names = Math.min(Math.max(5, ...kept.map(({ name }) => name.length)), Math.max(8, Math.floor(columns / 5)));
  const figures = (unread: string, dollars: string, tokens: string): Span[] => [
    [unread.padStart(7), Number(unread) ? BOLD : DIM],
    [
      `${dollars.padStart(8)}${columns < 80 ? "" : tokens.padStart(8)}  `,
      /[1-9]/.test(dollars + tokens) ? undefined : DIM,
    ],
  ];
  const lines = agents
    .filter((agent) => kept.includes(agent))
    .map(
      ({ name, role, state, doing, unread, ...cost }): Line => [
        [`${cut(name, names).padEnd(names)}  `, BOLD],
        STATES[state],
        ...figures(String(unread), shortCost(cost), tokenCount(cost.tokens)),
        doing ? [doing] : [oneLine(role), DIM],
      ],
    );
  const hidden = agents.length - kept.length;
  return [
    [[`${"AGENT".padEnd(names)}  STATE    `, DIM], ...figures("UNREAD", "TODAY", "TOKENS"), ["ON", DIM]],
    ...lines,
    ...(hidden ? [[[`and ${hidden} more: aipass status`, DIM]] as Line] : []),
  ];
}

function needLines({ needs }: View, room: number, screen: Screen): Line[] {
  if (!needs.length) return [];
  const rest: Span = [needs.length > room ? "  all of them: aipass digest" : "", DIM];
  return [
    heading([[`Waiting for you (${needs.length})`, YELLOW], rest], screen),
    ...needs.slice(0, room).map(({ kind, date, summary, command }): Line => {
      const hint = command ? `  ${command}` : "";
      const fits = widthOf(summary) + hint.length + 18 < screen.columns;
      return [[kind.padEnd(11), YELLOW], [`${age(date).padStart(4)}  `, DIM], [summary], [fits ? hint : "", DIM]];
    }),
  ];
}

function feedLines({ entries, back, filter }: View, room: number, screen: Screen): Line[] {
  const only = [...(filter.agents ?? []).map((name) => `@${name}`), ...(filter.events ?? [])].join(", ");
  const title: Line = [
    ["Feed", BOLD],
    [only && `  only ${oneLine(only)}`, CYAN],
    [back ? `  ${back} newer below` : "", YELLOW],
  ];
  const end = Math.max(entries.length - back, Math.min(room, entries.length));
  const today = day(new Date().toISOString());
  const lines = entries.slice(Math.max(0, end - room), end).map(
    ({ date, event, kind, summary }): Line => [
      [`${day(date) === today ? clock(date) : day(date).slice(2)}  `, DIM],
      [`${event.padEnd(8)} `, KIND_STYLES[kind]],
      [summary, KIND_STYLES[kind] === DIM ? DIM : undefined],
    ],
  );
  const empty: Line = [[only ? "Nothing of that yet. Press c to see everything." : "Nothing yet.", DIM]];
  return [heading(title, screen), ...(lines.length ? lines : [empty])];
}

const KEYS = { q: "quit", a: "agent", e: "event", c: "clear", "↑↓": "scroll" };

/** Exactly `rows` lines, none wider than `columns`. */
export function screenLines(view: View, screen: Screen): string[] {
  const { rows } = screen;
  const gap: Line[] = rows < 20 ? [] : [[]];
  const needs = needLines(view, Math.floor(rows / 8), screen);
  const top = [
    titleLine(view),
    ...gap,
    ...agentLines(view, Math.max(2, Math.floor(rows / 3)), screen),
    ...(needs.length ? [...gap, ...needs] : []),
    ...gap,
  ];
  const lines = [...top, ...feedLines(view, Math.max(1, rows - top.length - 2), screen)];
  const keys = Object.entries(KEYS).flatMap(
    ([key, what]): Line => [
      [key, BOLD],
      [` ${what}  `, DIM],
    ],
  );
  return Array.from({ length: rows }, (_, row) => draw(row && row === rows - 1 ? keys : (lines[row] ?? []), screen));
}
