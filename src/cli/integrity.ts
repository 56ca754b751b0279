import type { Command } from "commander";
import { headed } from "../base/table";
import { canDraw, write } from "../base/terminal";
import { count, oneLine } from "../base/text";
import { here, operatorAt, teamAt } from "../client/caller";
import { acceptKeys, listKeys, revokeKey, rotateKey } from "../client/keys";
import { teamPath } from "../team/team";
import { repair } from "../verbs/audit/repair";
import type { Progress, Verdict } from "../verbs/audit/verify";
import { verify } from "../verbs/audit/verify";
import { action, me, verb } from "./command";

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

function keysCommands(keys: Command): void {
  action(verb(keys, "list", "show each key's fingerprint and state", "keys list"), async () => {
    const entries = await listKeys(me());
    const rows = entries.map(({ name, state, fingerprint }) => [name, state, fingerprint]);
    return { json: entries, text: headed(["NAME", "STATE", "FINGERPRINT"], rows) };
  });
  action(
    verb(
      keys,
      "rotate <@name|team>",
      "replace a member's key; `team` replaces every key",
      "keys rotate api",
      "keys rotate team",
    ),
    async ([name = ""]) => {
      const key = await rotateKey(operatorAt(here()), name);
      return {
        json: { id: key.fingerprint, ...key },
        text: `${key.name} has a new key, ${key.fingerprint}. Earlier commits stay valid.`,
      };
    },
  );
  action(
    verb(keys, "revoke <@name>", "stop a member's key from signing, and so the member from sending", "keys revoke api"),
    async ([name = ""]) => {
      const key = await revokeKey(operatorAt(here()), name);
      return {
        json: key,
        text: `${key.name}'s key is revoked. It can send nothing until: aipass keys rotate ${key.name}`,
      };
    },
  );
  action(
    verb(keys, "accept", "accept a change of team key, or a loss of history, that verify reports", "keys accept"),
    async () => {
      const result = await acceptKeys(operatorAt(here()));
      const lines = result.accepted.map(
        ({ kind, commit }) => `Accepted the ${kind === "lost" ? "loss of history" : "new team key"} at ${commit}.`,
      );
      return {
        json: result,
        text: lines.join("\n") || "Accepted the history as it stands. It records no lost key or commit.",
      };
    },
  );
}

export function integrityCommands(program: Command): void {
  action<{ full?: boolean }>(
    verb(program, "verify", "check the audit's signatures, and the maildirs against it", "verify --full").option(
      "--full",
      "check everything, not only what is new since the last clean run",
    ),
    async (_, { full }) => {
      const team = teamAt(here());
      const onProgress = canDraw(2) ? progressBar() : undefined;
      const verdict = await verify(team, { full, onProgress });
      if (onProgress) write(2, CLEAR_LINE);
      if (!verdict.ok) process.exitCode = 1;
      return { json: verdict, text: verdictText(team.root, verdict) };
    },
  );
  action(verb(program, "repair", "rebuild the maildirs and state from the audit, then verify", "repair"), async () => {
    const operator = operatorAt(here());
    const result = await repair(operator);
    if (!result.ok) process.exitCode = 1;
    const kept = result.strays.slice(0, SHOWN).map((file) => `Not in the audit, and kept as ${oneLine(file, 500)}`);
    const more = result.strays.length > SHOWN ? [`And ${result.strays.length - SHOWN} more, beside those.`] : [];
    const notes = result.notes.length ? [`Put back ${count(result.notes.length, "note")} of the agents' memory.`] : [];
    return {
      json: result,
      text: [
        "Rebuilt every view from the audit.",
        ...notes,
        ...kept,
        ...more,
        verdictText(operator.team.root, result),
      ].join("\n"),
    };
  });
  keysCommands(verb(program, "keys", "list, rotate and revoke the keys that sign the audit", "keys list"));
}
