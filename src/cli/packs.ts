import type { Command } from "commander";
import { count, oneLine, printable, shellWord } from "../base/text";
import { exportPack } from "../verbs/team/pack-export";
import { action, operator, verb } from "./command";

export function packCommands(program: Command): void {
  const pack = verb(program, "pack", "save the team's roles and lessons for another team", "pack export ../our-team");

  action(
    verb(
      pack,
      "export <folder>",
      "save the agents, roles and accepted lessons; no key or mail",
      "pack export ../our-team",
    ),
    async ([folder = ""]) => {
      const saved = await exportPack(operator(), folder);
      const { agents, roles, lessons, leftOut } = saved;
      const dir = printable(shellWord(saved.dir));
      const lines = [
        `Saved ${count(agents.length, "agent")}, ${count(roles.length, "role")} and ${count(lessons, "lesson")} in ${dir}.`,
        ...(leftOut.length
          ? [`A pack can't hold these, so they were left out: ${oneLine(leftOut.join(", "), 600)}`]
          : []),
        `To start a team from it: aipass init --pack ${dir}`,
      ];
      return { json: { id: saved.dir, ...saved }, text: lines.join("\n") };
    },
  );
}
