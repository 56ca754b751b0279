import { canDraw, write } from "../../base/terminal";
import { count, lines, oneLine, printable } from "../../base/text";
import { teamPath } from "../../team/team";
import * as field from "../fields";
import { defineVerb } from "../verb";
import { repair } from "./repair";
import { type Restored, restore } from "./restore";
import { type Progress, type Verdict, type VerifyOptions, verify } from "./verify";

const BAR = 30;

const CLEAR_LINE = "\r\x1b[K";

/** `--json` has them all. */
const SHOWN = 50;

function progressBar(): (progress: Progress) => void {
  let drawn = 0;
  return ({ step, done, total }) => {
    if (Date.now() - drawn < 100) return;
    drawn = Date.now();
    write(2, `${CLEAR_LINE}[${"#".repeat(Math.floor((BAR * done) / total)).padEnd(BAR)}] ${done} of ${total} ${step}`);
  };
}

function verdictText(root: string, { ok, problems, checked }: Verdict): string {
  if (ok && !checked.commits && !checked.files)
    return "The audit and the maildirs are sound: nothing has changed since the last check. --full reads all again.";
  if (ok)
    return `The audit and the maildirs are sound. Checked ${count(checked.commits, "commit")} and ${count(checked.files, "file")}.`;
  const lines = problems
    .slice(0, SHOWN)
    .map(
      ({ kind, path, commit, message }) =>
        `${kind}: ${path ? oneLine(teamPath(root, path), 400) : commit}\n  ${oneLine(message, 600)}`,
    );
  const cut = problems.length > SHOWN ? `; the first ${SHOWN} are shown, and --json gives the rest` : "";
  return [...lines, `${count(problems.length, "problem")}${cut}.`].join("\n");
}

function restoredText({ team, mirror, commit, messages, movedAside }: Restored): string {
  const mail = count(messages, "message");
  return [
    `Restored team ${team} from ${printable(mirror)}: ${mail}, up to commit ${commit.slice(0, 7)}.`,
    ...(movedAside ? [`The audit that was here held no other mail. It is now in ${printable(movedAside)}.`] : []),
    "Wakes are paused, so that old dispatches start no runs. See `aipass status`, then run `aipass resume`.",
    "Keys aren't mirrored. If they were lost, `aipass verify` reports the new ones until `aipass keys accept`.",
  ].join("\n");
}

export const verbs = [
  defineVerb({
    name: "verify",
    access: "anyone",
    section: "anyone",
    about: "check the audit's signatures, and the maildirs against it",
    examples: ["verify --full"],
    input: {
      full: field.toggle("--full", "check everything, not only what is new since the last clean run"),
      onProgress: field.typed<VerifyOptions["onProgress"]>(),
    },
    run: ({ team }, options) => verify(team, options),
    text: (verdict, _, { team }) => verdictText(team.root, verdict),
    failed: ({ ok }) => !ok,
    terminal: (_, input, { usual }) =>
      canDraw(2) ? usual({ ...input, onProgress: progressBar() }).finally(() => write(2, CLEAR_LINE)) : usual(input),
    method: (options?: { full?: boolean }) => ({ full: options?.full }),
  }),
  defineVerb({
    name: "repair",
    access: "operator",
    section: "safety",
    about: "rebuild the maildirs and state from the audit, then verify",
    examples: ["repair"],
    run: repair,
    text: ({ strays, notes, ...verdict }, _, { team }) =>
      lines(
        "Rebuilt every view from the audit.",
        notes.length > 0 && `Put back ${count(notes.length, "note")} of the agents' memory.`,
        strays.slice(0, SHOWN).map((file) => `Not in the audit, and kept as ${oneLine(file, 500)}`),
        strays.length > SHOWN && `And ${strays.length - SHOWN} more, beside those.`,
        verdictText(team.root, verdict),
      ),
    failed: ({ ok }) => !ok,
    method: true,
  }),
  defineVerb({
    name: "restore",
    access: "operator",
    section: "safety",
    about: "bring back a lost team from audit.mirror, or from URL",
    examples: ["restore git@example.com:shop/audit.git"],
    input: { url: field.text("[url]") },
    run: ({ cwd, env }, { url }) => restore({ cwd, env }, url),
    text: restoredText,
    warnings: ({ problems }) => problems.map((problem) => `Problem: ${problem}`),
    json: (restored) => ({ id: restored.team, ...restored }),
  }),
];
