import path from "node:path";
import { misuse, refuse } from "../../base/errors";
import { lstatIfExists, realPath } from "../../base/files";
import { table } from "../../base/table";
import { oneLine, printable } from "../../base/text";
import { type Caller, callerAt, type Place } from "../../client/caller";
import { ask } from "../../client/link";
import type { allowRule } from "../../features/mail/guarding";
import { explain, judge } from "../../guard/judge";
import { guardSetting } from "../../guard/setting";
import type { Grant } from "../../team/grants";
import { OPERATOR } from "../../team/names";
import { agentNamed, ownerOf, teamPath } from "../../team/team";
import * as field from "../fields";
import { defineGroup, defineVerb, type Output } from "../verb";

const DEFAULT_GRANT_S = 15 * 60;

/** Lets an agent write one file or folder for a while. 0 seconds ends an earlier grant. */
async function allow(operator: Caller, address: string, typed: string, seconds = DEFAULT_GRANT_S): Promise<Grant> {
  const { team, cwd, env } = operator;
  const agent = agentNamed(team, address);
  const target = realPath(typed, cwd);
  const setting = { ...guardSetting(team, agent, env), grants: [target] };
  if (judge(setting, { tool: "Write", input: { file_path: target }, cwd })) {
    refuse(`No grant covers ${target}: it is the team's own, or sets what an agent may do. Change it yourself.`);
  }
  return ask<typeof allowRule>(operator, "allow", { agent: agent.name, path: teamPath(team.root, target), seconds });
}

function explained(place: Place, input: { command: string; agent?: string; team?: string }): Output {
  const { cwd, env } = place;
  const { team, name } = callerAt({ cwd, env: { ...env, AIPASS_TEAM: input.team ?? env.AIPASS_TEAM } });
  if (!input.agent && name === OPERATOR) misuse("Run it in an agent's directory, or give --agent NAME.");
  const agent = agentNamed(team, input.agent ?? name);
  const from = ownerOf(team, realPath(cwd)) ? realPath(cwd) : agent.dir;
  const findings = explain(guardSetting(team, agent, env), {
    tool: "Bash",
    input: { command: input.command },
    cwd: from,
  });
  const allowed = findings.every(({ verdict }) => verdict !== "refuse");
  const rows = findings.map((it) =>
    [it.verdict, it.command, it.action, teamPath(team.root, it.target), it.reason].map((cell) => oneLine(cell, 200)),
  );
  const summary = `${allowed ? "Passes" : "Refused"} for @${agent.name} in ${printable(teamPath(team.root, from))}`;
  const text = findings.length ? `${summary}:\n${table(rows)}` : `${summary}. It names nothing that the guard judges.`;
  return { json: { allowed, findings }, text };
}

export const verbs = [
  defineVerb({
    name: "allow",
    access: "operator",
    section: "steer",
    about: "let an agent write a path for a while; its owner is told",
    examples: ["allow @api packages/web/src/types.ts --for 30m"],
    input: {
      agent: field.text("<@agent>"),
      path: field.text("<path>"),
      seconds: field.seconds("--for <time>", "how long; 0 ends it", { fallback: [DEFAULT_GRANT_S, "15m"] }),
    },
    run: (operator, { agent, path, seconds }) => allow(operator, agent, path, seconds),
    text: ({ agent, path, until }, { seconds }) =>
      `@${agent} may ${seconds ? "" : "no longer "}write ${oneLine(path, 300)}${seconds ? ` until ${until}` : ""}.`,
    warnings: ({ path: granted }, { seconds }, { team }) => [
      !!seconds &&
        !lstatIfExists(path.resolve(team.root, granted)) &&
        "Note: a sandbox can open only what exists. For a command to make that file, allow its folder.",
    ],
    method: (agent: string, path: string, options?: { seconds?: number }) => ({ ...options, agent, path }),
  }),
  defineGroup({
    name: "guard",
    section: "runtimes",
    about: "judge the tool call on standard input; exit 2 refuses it",
    examples: ["guard --agent api --team . < call.json"],
    input: {
      agent: field.text("--agent <@agent>", "the agent that makes the call"),
      team: field.text("--team <root>", "the team's root"),
      failOpen: field.toggle("--fail-open", "pass if the guard itself fails; for tools that only read"),
      json: field.toggle("--json", "also print the verdict as JSON"),
    },
  }),
  defineVerb({
    name: "guard explain",
    access: "anyone",
    about: "show what a shell line would touch, and the verdict; runs nothing",
    examples: ["guard explain --agent api 'cp a.ts ../web/'"],
    input: {
      command: field.text("<command>"),
      agent: field.text("--agent <@agent>", "whose call it is (default: yours)"),
      team: field.text("--team <root>", "the team's root"),
    },
    terminal: explained,
  }),
  defineGroup({
    name: "mcp",
    section: "runtimes",
    about: "serve an agent's commands to an MCP client, over stdio",
    examples: ["mcp"],
    input: { json: field.toggle("--json", "no effect: the protocol is JSON") },
  }),
];
