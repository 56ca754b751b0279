// What the monitor shows. The web page uses it too.

import type { Cost } from "../../base/cost";

export const FEED_KINDS = ["mail", "wake", "tool", "refusal", "error", "task", "done", "other"] as const;
export type FeedKind = (typeof FEED_KINDS)[number];

/** The ids of what an entry concerns. */
export interface Concerns {
  message?: string;
  thread?: string;
  run?: string;
  task?: string;
  error?: string;
}

export interface FeedEntry extends Concerns {
  date: string;
  /** Its type in the audit, or `tool`. */
  event: string;
  kind: FeedKind;
  /** Who it is about: the one who acted comes first. */
  agents: string[];
  /** One printable line. It can hold an agent's words. */
  summary: string;
  /** Null for tool activity, which is never committed. */
  commit: string | null;
}

export interface FeedFilter {
  /** Entries about any of these. */
  agents?: string[];
  /** Entries of any of these kinds or events. */
  events?: string[];
}

export function passes(entry: FeedEntry, { agents, events }: FeedFilter): boolean {
  return (
    (!agents?.length || entry.agents.some((name) => agents.includes(name))) &&
    (!events?.length || events.includes(entry.kind) || events.includes(entry.event))
  );
}

/** Its cost is that of the runs that ended since midnight. */
export interface AgentLine extends Cost {
  name: string;
  role: string;
  /** `waiting`: at a permission prompt. */
  state: "working" | "waiting" | "idle" | "stopped";
  /** What it is on: the mail that started its run, its task, its latest tool, or why its wakes wait. May be empty. */
  doing: string;
  run: string | null;
  task: string | null;
  unread: number;
}

/** The most pressing first. */
export const NEED_KINDS = [
  "prompt",
  "question",
  "held",
  "escalation",
  "limit",
  "stalled",
  "review",
  "notice",
  "mail",
] as const;
export type NeedKind = (typeof NEED_KINDS)[number];

/** Something that waits for the operator. */
export interface Need extends Concerns {
  /** The same for as long as it waits, and never used again. */
  id: string;
  kind: NeedKind;
  agent: string | null;
  /** When it began to wait. */
  date: string;
  /** One printable line. It can hold an agent's words. */
  summary: string;
  /** The command to begin with, if there is one. */
  command: string | null;
}

export function isStuck({ kind }: Need): boolean {
  return kind === "stalled" || kind === "limit";
}

const SENT_BACK: Record<string, string> = {
  red: "the check failed",
  conflict: "a conflict",
  return: "it holds unapproved work",
};

export function whySentBack({ step, by, text }: { step: string; by: string; text?: string }): string {
  return SENT_BACK[step] ?? `${by}: ${text}`;
}
