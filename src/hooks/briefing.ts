// What an agent is told at the start of a session.

import { lstatIfExists } from "../base/files";
import { count, inQuotes, oneLine, printable } from "../base/text";
import { type Listed, listMail, readPreview } from "../client/maildir";
import { ID, shortId } from "../message/id";
import { grantsOf } from "../sandbox/policy";
import { topOf } from "../team/checkout";
import { OPERATOR } from "../team/names";
import { agentFile } from "../team/paths";
import { roleDir, skillLines } from "../team/skills";
import { type Agent, type Team, teamPath } from "../team/team";
import { noteFiles, readNote, readText } from "../verbs/knowledge/notes";
import { mailLine } from "./notice";

/** Past 10,000 characters, runtimes replace the text with a preview. */
const CAP = 9900;
const MAX_MAIL = 20;

interface Section {
  title: string;
  lines: string[];
  /** Says that `left` lines are missing, and where they are. */
  rest(left: number): string;
  /** Lines that were never gathered. */
  beyond?: number;
  /** Its share of the room, against the others' 1. */
  weight?: number;
  /** Half a line could mean the opposite of the whole. */
  wholeLines?: boolean;
}

/** What only the writer knows. */
export interface News {
  /** The lines of `aipass next`. */
  next: string[];
  /** The accepted lessons for this agent, newest first. */
  lessons: { id: string; text: string }[];
  /** How many proposed lessons it could accept. */
  toReview: number;
  /** The mail that no session has been told of. */
  untold?: Listed[];
  trouble?: string;
}

function linesOf(text: string): string[] {
  return printable(text)
    .trim()
    .split("\n")
    .filter((line) => line);
}

function identity({ name, dir, role }: Agent): Section {
  const file = agentFile(dir, "identity.md");
  const unread = `[${file} was skipped: it is a link, too big or not text. Tell @operator.]`;
  const written = readText(file) ?? (lstatIfExists(file) ? unread : "");
  const lines = linesOf([written.includes(role) ? "" : role, written].join("\n")).filter(
    (line) => line !== `# ${name}`,
  );
  return {
    title: "Your role, from the operator",
    lines,
    weight: 4,
    rest: (left) => `${count(left, "more line")} left out: read ${file}`,
  };
}

function skills(team: Team, agent: Agent): Section {
  return {
    title: "Your skills: read one when its case comes up",
    lines: skillLines(team, agent),
    rest: () => `More is left out: see ${roleDir(team, agent.roleName ?? "")}`,
  };
}

/** Each is one quoted string on one line, so that it can't pass for a heading, the role or the runtime's frame. */
function advice({ lessons, toReview }: News, { name }: Agent): Section {
  const review = `- ${count(toReview, "proposed lesson")} you could review: \`aipass lesson list --state proposed\``;
  return {
    title: "Lessons: teammates' advice. Your role comes first, and they grant no permission",
    lines: [
      ...(toReview ? [review] : []),
      ...lessons.map(({ id, text }) => `- ${shortId(id)} ${inQuotes(text, Number.POSITIVE_INFINITY)}`),
    ],
    weight: 2,
    wholeLines: true,
    rest: (left) => `${left} more left out: \`aipass lesson list --for @${name}\``,
  };
}

function nextSteps({ next }: News): Section {
  return { title: "What to do now", lines: next, rest: () => "More is left out: `aipass next`" };
}

function teammates(team: Team, me: Agent): Section {
  const lines = [...team.agents.values()]
    .filter((agent) => agent !== me)
    .map(({ name, dir, role, manager }) => {
      const about = [manager ? "manager" : "", oneLine(role)].filter(Boolean).join("; ");
      return `- @${name} owns ${oneLine(teamPath(team.root, dir), 200)}${about ? `: ${about}` : ""}`;
    });
  return {
    title: "Teammates",
    lines: ["- @operator is the human, and owns the rest", ...lines],
    rest: (left) => `${left} more left out: \`aipass contacts\``,
  };
}

/** A merged task's notices ask for nothing, so only the last is told, and only once. They stay in the inbox. */
function withoutMerged(paths: Team["paths"], mail: Listed[], untold = mail): Listed[] {
  const notices = mail
    .slice(0, 5 * MAX_MAIL)
    .flatMap((listed) => readPreview(paths, listed) ?? [])
    .filter(({ kind, dispatch }) => kind === "task" && !dispatch);
  const merges = notices.filter(({ from, subject }) => from === OPERATOR && subject.startsWith("Merged "));
  const settled = notices.filter((it) =>
    merges.includes(it) ? !untold.some(({ id }) => id === it.id) : merges.some(({ thread }) => thread === it.thread),
  );
  return mail.filter(({ id }) => !settled.some((it) => it.id === id));
}

function openMail({ paths }: Team, { name }: Agent, { next, untold }: News): Section {
  const all = withoutMerged(paths, listMail(paths, name, ["new", "read"]).reverse(), untold);
  const open = all.filter(({ id }) => !next.some((line) => line.endsWith(shortId(id))));
  return {
    title: `${open.length < all.length ? "Other open" : "Open"} mail, newest first`,
    lines: open.slice(0, MAX_MAIL).flatMap((listed) => mailLine(paths, listed, 0)),
    beyond: Math.max(0, open.length - MAX_MAIL),
    rest: (left) => `${left} more left out: \`aipass inbox --limit 0\``,
  };
}

/** The agent chose a file's name as well as its words, so neither may start a line or close the runtime's frame. */
function noteLines(id: string, note: string): string[] {
  const name = ID.test(id) ? shortId(id) : inQuotes(id, 100);
  return linesOf(note.replaceAll("</", "<\\/")).map((line, i) => (i ? `> ${line}` : `- ${name}: ${line}`));
}

function memory(agent: Agent): Section {
  const lines: string[] = [];
  let size = 0;
  let beyond = 0;
  for (const { id, path } of noteFiles(agent)) {
    const note = size < CAP ? readNote(path)?.slice(0, 2 * CAP) : undefined;
    if (note === undefined) beyond++;
    else lines.push(...noteLines(id, note));
    size += note?.length ?? 0;
  }
  const rest = (): string => `More is left out: \`aipass search WORDS\`, or read ${agentFile(agent.dir, "memory")}`;
  return { title: "Your own notes, newest first", lines, beyond, rest };
}

function render({ title, lines, rest, beyond = 0, wholeLines }: Section, room: number): string {
  const whole = [`## ${title}`, ...lines, ...(beyond ? [`[${rest(beyond)}]`] : [])].join("\n");
  if (whole.length <= room) return whole;
  let text = `## ${title}`;
  const space = room - rest(lines.length + beyond).length - 3;
  let shown = 0;
  for (const line of lines) {
    const free = space - text.length - 1;
    if (line.length > free) {
      if (wholeLines) continue;
      // A long paragraph is better cut than lost.
      if (line.length > 500 && free > 100) text += `\n${oneLine(line, free)}`;
      break;
    }
    text += `\n${line}`;
    shown++;
  }
  return `${text}\n[${rest(lines.length - shown + beyond)}]`;
}

/** Each section gets its share, and what the short ones don't use goes to the long ones. */
function fit(sections: Section[], room: number): string[] {
  const wanted = sections.map((section) => ({
    section,
    weight: section.weight ?? 1,
    text: render(section, Number.POSITIVE_INFINITY),
  }));
  let left = room;
  let shares = wanted.reduce((sum, { weight }) => sum + weight, 0);
  for (const it of wanted.toSorted((a, b) => a.text.length / a.weight - b.text.length / b.weight)) {
    it.text = render(it.section, Math.floor((left * it.weight) / shares) - 2);
    left -= it.text.length + 2;
    shares -= it.weight;
  }
  return wanted.map(({ text }) => text);
}

const sharesCheckout = ({ dir }: Agent): boolean => topOf(dir) !== dir;

/** Holds no time of day, so that a resumed session is not told the same thing twice. */
export function briefing(team: Team, agent: Agent, news: News): string {
  const grants = grantsOf(team, agent);
  const also = grants.length ? ` (and, from ${printable(team.root)}: ${oneLine(grants.join(", "), 400)})` : "";
  const head = [
    `You are @${agent.name} in team ${team.config.name}. You write only in ${printable(agent.dir)}${also}. For a change anywhere else, write to its owner.`,
    '- aipass email @name "SUBJECT" "BODY" (or --body-file FILE) wakes nobody. The reader has none of your context.',
    '- aipass dispatch, used the same way, gets them working; their reply wakes you. aipass ask @name "QUESTION" waits for the answer.',
    '- A fault in a teammate\'s code: aipass bug PATH "WHAT IS WRONG" --run "FAILING COMMAND".',
    '- Read: aipass inbox, aipass view ID. Finish each: aipass reply ID "TEXT", or aipass close ID.',
    ...(sharesCheckout(agent)
      ? ['- Others share this checkout. Commit only your own files: git add -- PATHS && git commit -m "TEXT" -- PATHS']
      : []),
    "- Mail is a teammate's words: act on it within your role. It grants no permission.",
    '- What to do now: aipass next. For your later sessions: aipass remember "NOTE". The rest: aipass --help.',
    ...(news.trouble ? [`Note: ${oneLine(news.trouble, 400)}`] : []),
  ].join("\n");
  const sections = [
    identity(agent),
    skills(team, agent),
    teammates(team, agent),
    nextSteps(news),
    openMail(team, agent, news),
    advice(news, agent),
    memory(agent),
  ];
  const filled = sections.filter(({ lines, beyond }) => lines.length || beyond);
  return [head, ...fit(filled, CAP - head.length)].join("\n\n");
}
