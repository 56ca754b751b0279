import { type Command, Option } from "commander";
import { misuse } from "../base/errors";
import { realPath } from "../base/files";
import { table } from "../base/table";
import { warn, yellow } from "../base/terminal";
import { count, oneLine, printable } from "../base/text";
import { allow, DEFAULT_GRANT_S } from "../client/allow";
import { callerAt, here, operatorAt } from "../client/caller";
import { explain } from "../guard/judge";
import { guardSetting } from "../guard/setting";
import { OPERATOR } from "../team/names";
import { agentNamed, ownerOf, teamPath } from "../team/team";
import { uninstall } from "../verbs/team/init";
import { action, seconds, verb } from "./command";

function explainCommand(guard: Command): void {
  action<{ agent?: string; team?: string }>(
    verb(
      guard,
      "explain <command>",
      "show what a shell line would touch, and the verdict; runs nothing",
      "guard explain --agent api 'cp a.ts ../web/'",
    )
      .option("--agent <@agent>", "whose call it is (default: yours)")
      .option("--team <root>", "the team's root"),
    ([command = ""], options) => {
      const { cwd, env } = here();
      const caller = callerAt({ cwd, env: { ...env, AIPASS_TEAM: options.team ?? env.AIPASS_TEAM } });
      const { team } = caller;
      if (!options.agent && caller.name === OPERATOR) misuse("Run it in an agent's directory, or give --agent NAME.");
      const agent = agentNamed(team, options.agent ?? caller.name);
      const from = ownerOf(team, realPath(cwd)) ? realPath(cwd) : agent.dir;
      const findings = explain(guardSetting(team, agent, env), { tool: "Bash", input: { command }, cwd: from });
      const allowed = findings.every(({ verdict }) => verdict !== "refuse");
      const rows = findings.map((it) =>
        [it.verdict, it.command, it.action, teamPath(team.root, it.target), it.reason].map((cell) =>
          oneLine(cell, 200),
        ),
      );
      const summary = `${allowed ? "Passes" : "Refused"} for @${agent.name} in ${printable(teamPath(team.root, from))}${findings.length ? ":" : ". It names nothing that the guard judges."}`;
      return { json: { allowed, findings }, text: [summary, table(rows)].join("\n").trim() };
    },
  );
}

export function guardingCommands(program: Command): void {
  action<{ for: number }>(
    verb(
      program,
      "allow <@agent> <path>",
      "let an agent write a path for a while; its owner is told",
      "allow @api packages/web/src/types.ts --for 30m",
    ).addOption(new Option("--for <time>", "how long; 0 ends it").argParser(seconds).default(DEFAULT_GRANT_S, "15m")),
    async ([name = "", target = ""], options) => {
      const operator = operatorAt(here());
      const grant = await allow(operator, name, target, options.for);
      if (options.for && agentNamed(operator.team, name).sandbox) {
        warn("Warning: this opens the guard, not the OS sandbox. The agent can write there with its file tools only.");
      }
      const text = options.for
        ? `may write ${oneLine(grant.path, 300)} until ${grant.until}`
        : `may no longer write ${oneLine(grant.path, 300)}`;
      return { json: grant, text: `@${grant.agent} ${text}.` };
    },
  );

  action<{ fix?: boolean }>(
    verb(program, "doctor", "check the writer, audit, hooks, runtimes and sandbox", "doctor --fix").option(
      "--fix",
      "first mend what can be mended",
    ),
    async (_, { fix }) => {
      const { doctor } = await import("../verbs/team/doctor");
      const diagnosis = await doctor(here(), fix ?? false);
      const { checks } = diagnosis;
      if (!diagnosis.ok) process.exitCode = 1;
      const rows = checks.map(({ result, name, detail }) => [result, name, oneLine(detail, 1000)]);
      return {
        json: diagnosis,
        text: table(rows, (line, row) => (checks[row]?.result === "problem" ? yellow(line) : line)),
      };
    },
  );

  action(
    verb(program, "uninstall", "take out the hooks and stop the writer; the mail stays", "uninstall"),
    async () => {
      const result = await uninstall(operatorAt(here()));
      return {
        json: result,
        text: `Took the hooks out of ${count(result.files.length, "file")} and stopped the writer. The mail stays; \`aipass init\` puts the hooks back.`,
      };
    },
  );

  // The bin runs the guard itself without loading any of this.
  const guard = verb(
    program,
    "guard",
    "judge the tool call on standard input; exit 2 refuses it",
    "guard --agent api --team . < call.json",
  )
    .option("--agent <@agent>", "the agent that makes the call")
    .option("--team <root>", "the team's root")
    .option("--fail-open", "pass if the guard itself fails; for tools that only read")
    .option("--json", "also print the verdict as JSON");
  explainCommand(guard);
}
