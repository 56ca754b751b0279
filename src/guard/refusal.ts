// What the guard says.

import path from "node:path";
import { oneLine, shellWord } from "../base/text";
import { branchPrefix } from "../team/checkout";
import { OPERATOR } from "../team/names";
import { teamPath } from "../team/team";
import type { Facts, Objection, Ruling } from "./policy";
import { type Touch, UNKNOWN } from "./touch";

/** A path from the team's root, with `…` for what is unknown. */
export function shown({ team }: Facts, target: string): string {
  const text = target.replaceAll(UNKNOWN, "…");
  return oneLine(path.isAbsolute(text) ? teamPath(team.root, text) : text, 300);
}

export function reasonFor(facts: Facts, ruling: Ruling): string {
  if (typeof ruling === "string") {
    return {
      read: "it may be read",
      own: "its own",
      granted: "granted",
      scratch: "a scratch place",
      unknown: "what it touches can't be known from the call",
    }[ruling];
  }
  const { why, owner } = ruling;
  const target = ruling.target === facts.team.root ? "The team's root" : shown(facts, ruling.target);
  const [you, home] = [`@${facts.agent.name}`, shown(facts, facts.agent.dir)];
  return {
    keys: `${target} holds the team's signing keys, which only the writer reads.`,
    closed: `${target} may hold credentials, and is closed to agents until @${owner} opens it.`,
    hidden: `${target} is closed in the sandbox, so git would record its removal. Name the files that you changed.`,
    denied: `${target} is denied by the project's settings, which only @${owner} changes.`,
    rewrite: `That would rewrite ${target}, which may hold a teammate's or @${owner}'s work.`,
    mail: `${target} is in a maildir, which only the writer changes. For your own mail use aipass view, reply or close.`,
    team: `${target} is the team's own, and belongs to @${owner}.`,
    authority: `${target} sets what an agent may do, so only @${owner} changes it.`,
    git: `${target} sets what git runs, so only @${owner} changes it.`,
    theirs: `${target} belongs to @${owner}. You are ${you}, and write only in ${home}.`,
    outside: `${target} is outside your directory, ${home}, and is for @${owner} to change.`,
    unknown: `The guard can't tell what this writes, and @${owner} has set guard.strict. Spell the path out.`,
    impersonate: `You are ${you}, and speak only as yourself. ${target} would change that.`,
    operate: `${target} is a command for @${owner}, not for an agent.`,
    message: `${target} goes round the team's mail, so @${owner} may never see it and nothing records it.`,
    branch: `The branch ${target} is for @${owner} to make or move.${facts.agent.worktree ? ` Yours start with ${branchPrefix(facts.agent.name)}, as in ${branchPrefix(facts.agent.name)}${target}. To try another's commit: git switch --detach COMMIT` : ""}`,
    leave: `${target} would move a session out of your directory, ${home}. @${owner} can give you a worktree.`,
  }[why];
}

/** Says why, names the owner, and gives the command that mails them. */
export function refusalText(facts: Facts, { command, advice }: Touch, objection: Objection): string {
  const { owner, why, target } = objection;
  const next = advice ? `${shown(facts, command)} ${advice}\nOr send mail` : "Send mail instead";
  const mail = `aipass email @${owner} "SUBJECT" "what you need, where, and why"`;
  const bug = `aipass bug @${owner} "WHAT IS WRONG" --where ${shellWord(shown(facts, target))}`;
  const report = why === "theirs" && owner !== OPERATOR ? `\nTo have a fault fixed now: ${bug}` : "";
  return `Refused: ${reasonFor(facts, objection)}\n${next}: ${mail}${report}`;
}
