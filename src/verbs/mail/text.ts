import { DEFAULT_LIMIT } from "../../base/limit";
import { age, moreLine, table } from "../../base/table";
import { bold, dim } from "../../base/terminal";
import { count, oneLine, printable, quoted } from "../../base/text";
import { LESSON_PROMPT } from "../../features/knowledge/prompt";
import type { Found } from "../../features/mail/finding";
import type { WakeReport } from "../../features/mail/send";
import type { Message, SentEntry } from "../../message/entry";
import type { Header } from "../../message/format";
import { ID, shortId } from "../../message/id";
import { REPORT_HELP } from "../../message/report";
import { UNVERIFIED } from "../../team/heartbeat";
import { OPERATOR } from "../../team/names";
import { teamPath } from "../../team/team";
import type { Answered } from "./answering";
import type { Inbox } from "./read";
import type { Sent } from "./send";

/** Characters of a body that are shown unless all are asked for. */
export const BODY_CAP = 20_000;

function names(list: string[]): string {
  return oneLine(list.join(", "), 200);
}

function subjectLine({ subject, priority, attachments, dispatch, waits, imported }: Header): string {
  const flags = [
    imported && "imported",
    priority !== "normal" && priority,
    waits ? "question" : dispatch && "dispatch",
  ].filter(Boolean);
  const flag = flags.length ? `[${oneLine(flags.join(", "))}] ` : "";
  return `${flag}${oneLine(subject)}${attachments ? ` (${count(attachments.length, "file")})` : ""}`;
}

const OUTCOMES = {
  woken: "woken",
  queued: "not woken yet",
  held: "not woken yet",
  skipped: "not woken",
  refused: "NOT woken",
};

export function wakeLines(wakes: WakeReport[] = []): string[] {
  return wakes.map(({ agent, outcome, reason }) => `${agent} ${OUTCOMES[outcome]}: ${printable(reason)}.`);
}

function outcomeLine(sent: Sent): string {
  const what = `${shortId(sent.id)} from ${sent.from}${sent.to.length ? ` to ${names(sent.to)}` : ""}`;
  if (sent.commit === null) return `Queued ${what}. It waits in the outbox.`;
  const closed = sent.closed ? ` Closed ${shortId(sent.closed)}.` : "";
  if (sent.status === "queued")
    return `Queued ${what} (commit ${sent.commit.slice(0, 7)}). It goes by itself; don't send it again.${closed}`;
  if (sent.held) {
    const others = sent.held.length < sent.to.length ? " The others have it." : "";
    const far = sent.held.some((name) => sent.machines?.[name]) ? ", or the other machine's team.json is behind" : "";
    return `Held ${what}: one side bypasses permissions${far}, so ${names(sent.held)} gets it only if the operator approves.${others}${closed}`;
  }
  if (sent.repeat) return `Already delivered with that key: ${what}. Nothing new was sent.`;
  return `Delivered ${what} (commit ${sent.commit.slice(0, 7)}).${closed}`;
}

export function sentText(sent: Sent): string {
  return [outcomeLine(sent), ...wakeLines(sent.wake?.filter(({ agent }) => agent !== OPERATOR))].join("\n");
}

export function inboxText({ member, entries, total, unread, watched }: Inbox, all: boolean): string {
  if (!total) return `${member} has no ${all ? "" : "open "}mail.`;
  const rows = entries.map((it) => [shortId(it.id), it.state, oneLine(it.from), age(it.date), subjectLine(it)]);
  return [
    dim(`${member}: ${all ? count(total, "message") : `${total} open`}, ${unread} unread`),
    table(rows, (line, row) => (entries[row]?.state === "new" ? bold(line) : line)),
    ...(watched ? [] : [dim(UNVERIFIED)]),
    ...(total > entries.length ? [dim(moreLine(total - entries.length))] : []),
  ].join("\n");
}

export function sentListText(member: string, entries: SentEntry[]): string {
  if (!entries.length) return `${member} has sent no mail.`;
  return table(
    entries.map((it) => [
      shortId(it.id),
      it.state,
      `to ${oneLine(it.to.join(", "), 40)}`,
      age(it.date),
      subjectLine(it),
    ]),
  );
}

/** The body is quoted, so that nothing in it can pass for a header or for another message. */
export function messageText(message: Message, cap: number): string {
  const { id, from, to, subject, date, state, priority, attachments = [], body } = message;
  const head = table([
    ...(message.verified ? [] : [["Note:", "unverified: no writer could check it against the audit"]]),
    [
      "From:",
      `${oneLine(from)}${message.imported ? " (imported from AIPass: signed by the operator, not by this sender)" : ""}${message.via ? ` (on ${message.via})` : ""}`,
    ],
    ["To:", names(to)],
    ["Subject:", oneLine(subject, cap)],
    ["Date:", oneLine(date)],
    [
      "Id:",
      `${shortId(id)} (${state}${message.in_reply_to ? `, answers ${oneLine(shortId(message.in_reply_to))}` : ""})`,
    ],
    ...(message.dispatch && !/^(bug|brief|task)$/.test(message.kind ?? "") && state !== "done"
      ? [
          [
            "Wants:",
            message.waits
              ? "your reply; the sender is waiting. If it takes long: reply --more-time 5m"
              : "your reply when it is done",
          ],
        ]
      : []),
    ...(/^(bug|brief)$/.test(message.kind ?? "") && state !== "done" ? [["End it:", REPORT_HELP]] : []),
    ...(priority ? [["Priority:", oneLine(priority)]] : []),
    ...attachments.map((file) => ["File:", `${printable(file.path)} (${count(file.size, "byte")})`]),
  ]);
  // Not "add --full": to repeat an `ask` would wake someone again, and a `wait` would take the next message.
  const rest = `${count(body.length - cap, "more character")}: aipass view ${shortId(id)} --full`;
  const cut = body.length > cap ? `\n${dim(rest)}` : "";
  return body ? `${bold(head)}\n\n${quoted(body.slice(0, cap).toWellFormed())}${cut}` : bold(head);
}

export function capOf(full?: boolean): number {
  return full ? Number.POSITIVE_INFINITY : BODY_CAP;
}

export function threadText(messages: Message[], full?: boolean): string {
  const shown = full ? messages : messages.slice(-DEFAULT_LIMIT);
  const left = messages.length - shown.length;
  const texts = shown.map((message) => messageText(message, Math.max(Math.floor(capOf(full) / shown.length), 2000)));
  return (
    [...(left ? [`${left} earlier not shown: add --full.`] : []), ...texts].join("\n\n") ||
    "All of this thread is held for the operator."
  );
}

export function answeredText({ report, status, reason, wake }: Answered): string {
  const held = status === "held" ? " The message that says so is held for the operator." : "";
  const line = report ? `${shortId(report.id)} is now ${report.state}.${held}` : `Queued, and not done yet: ${reason}.`;
  const prompt = report?.state === "fixed" ? [LESSON_PROMPT] : [];
  return [line, ...wakeLines(wake), ...prompt].join("\n");
}

export function foundText(found: Found[]): string {
  const rows = found.map((it) =>
    "state" in it
      ? [shortId(it.id), `${it.from} -> ${oneLine(it.to.join(", "), 30)}`, age(it.date), subjectLine(it)]
      : [
          ID.test(it.id) ? shortId(it.id) : "-",
          `${oneLine(it.from)}'s ${it.kind}`,
          age(it.date),
          oneLine(it.path, 300),
        ],
  );
  return (
    table(rows, (line, row) => (found[row]?.excerpt ? `${line}\n  ${dim(`> ${found[row].excerpt}`)}` : line)) ||
    "No mail matches, nor any note or lesson."
  );
}

export function sentWarnings(sent: Sent): string[] {
  return sent.status === "queued" ? [`Warning: not delivered yet: ${sent.reason}.`] : [];
}

export function dirText(root: string, dir: string): string {
  return oneLine(teamPath(root, dir), 300);
}
