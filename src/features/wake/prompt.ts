// What a run is told when it starts. It holds ids and names, never a message's text.

import { lines } from "../../base/text";
import type { Db } from "../../events/feature";
import { shortId } from "../../message/id";
import { REPORT_HELP } from "../../message/report";
import { messageById } from "../mail/store";
import { TASK_KIND } from "../tasks/mail";
import { type Run, selectRuns } from "./store";

export function promptFor(db: Db, { agent, messages }: Run): string {
  const end = selectRuns(db, "agent = ? AND ended IS NOT NULL ORDER BY rowid DESC LIMIT 1", agent)[0]?.end;
  const earlier = new Set([...(end?.continued ?? []), ...(end?.again ?? [])]);
  const goesOn = Boolean(end?.tokens || end?.progress) && messages.some((id) => earlier.has(id));
  const headers = messages.map((id) => messageById(db, id)?.header);
  const listed = headers.slice(0, 20).flatMap((it) => {
    const what = it?.dispatch ? "a dispatch" : "the answer to your dispatch";
    const said = it?.waits ? "a question; they are waiting for your answer now" : what;
    return it ? `- ${shortId(it.id)} from @${it.from}: ${said}` : [];
  });
  // A task and a report have commands of their own, so a word about replying would only mislead.
  const plain = headers.filter(
    (it) => it?.kind !== TASK_KIND && !(it?.dispatch && /^(bug|brief)$/.test(it.kind ?? "")),
  );
  const asks = plain.map((it) => Boolean(it?.dispatch));
  const hasReport = headers.some((it) => /^(bug|brief)$/.test(messageById(db, it?.thread ?? "")?.header.kind ?? ""));
  return lines(
    "You were woken by mail. No person is watching.",
    listed,
    messages.length > listed.length && "- and more: `aipass inbox --limit 0`",
    goesOn && "Your last run left this unfinished. See what it has done, go on from there, and commit as you go.",
    "Read each with `aipass view ID` and do what your role calls for.",
    asks.includes(true) && 'Finish a dispatch with `aipass reply ID "RESULT"`.',
    asks.includes(false) && "Finish an answer with `aipass close ID`.",
    hasReport && `For a report: ${REPORT_HELP}`,
    headers.some((it) => it?.kind === TASK_KIND) &&
      "Mail about a task needs no reply: the `aipass task` command that it names answers it.",
    "If you need a teammate, `aipass dispatch` them and end your turn: their reply wakes you.",
  );
}
