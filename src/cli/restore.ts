import type { Command } from "commander";
import { warn } from "../base/terminal";
import { count, printable } from "../base/text";
import { here } from "../client/caller";
import { type Restored, restore } from "../verbs/audit/restore";
import { action, verb } from "./command";

function restoredText({ team, mirror, commit, messages, movedAside }: Restored): string {
  const mail = count(messages, "message");
  return [
    `Restored team ${team} from ${printable(mirror)}: ${mail}, up to commit ${commit.slice(0, 7)}.`,
    ...(movedAside ? [`The audit that was here held no other mail. It is now in ${printable(movedAside)}.`] : []),
    "Wakes are paused, so that old dispatches start no runs. See `aipass status`, then run `aipass resume`.",
    "Keys aren't mirrored. If they were lost, `aipass verify` reports the new ones until `aipass keys accept`.",
  ].join("\n");
}

export function restoreCommand(program: Command): void {
  action(
    verb(
      program,
      "restore [url]",
      "bring back a lost team from audit.mirror, or from URL",
      "restore git@example.com:shop/audit.git",
    ),
    async ([url]) => {
      const result = await restore(here(), url);
      for (const problem of result.problems) warn(`Problem: ${problem}`);
      return { json: { id: result.team, ...result }, text: restoredText(result) };
    },
  );
}
