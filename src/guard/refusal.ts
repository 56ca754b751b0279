import { teamPath } from "../team/team";
import { oneLine } from "../team/text";
import type { Facts, Objection } from "./policy";
import type { Touch } from "./touch";

/** Says why, names the owner, and gives the command that mails them. */
export function refusalText({ team, agent }: Facts, touch: Touch, { why, owner }: Objection): string {
  const target = oneLine(teamPath(team.root, touch.path), 300);
  const home = oneLine(teamPath(team.root, agent.dir), 300);
  const reason = {
    keys: `${target} holds the team's signing keys, which only the writer reads.`,
    mail: `${target} is in a maildir, which only the writer changes. For your own mail use aipass view, reply or close.`,
    team: `${target} is the team's own, and belongs to @${owner}.`,
    authority: `${target} sets what an agent may do, so only @${owner} changes it.`,
    git: `${target} sets what git runs, so only @${owner} changes it.`,
    theirs: `${target} belongs to @${owner}. You are @${agent.name}, and write only in ${home}.`,
    outside: `${target} is outside your directory, ${home}, and is for @${owner} to change.`,
  }[why];
  return `Refused: ${reason}\nSend mail instead: aipass email @${owner} "SUBJECT" "what you need, where, and why"`;
}
