import path from "node:path";
import { type Tree, valueAt } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { allowedNow, grantsOf, workspaceShare } from "../../sandbox/policy";
import { peekSettings } from "../../team/config";
import { merged } from "../merge";
import { apiFailure, jsonLines, numberOr0, plainTail } from "../output";
import { type Failure, flagArgs, type Launch, type Report, type RunPlan } from "../runtime";
import { ruleFor } from "./inherited";
import { LOCAL_SETTINGS, memberSettings, sandboxSettings } from "./settings";

function allowed({ team, agent }: AgentSetup, { trust }: RunPlan): string[] {
  const edit = (dir: string, glob = ""): string[] =>
    [glob, path.join(glob, "**")].map((it) => ruleFor("Edit", dir, it));
  return [
    "Read",
    "Bash(aipass:*)",
    ...[agent.dir, ...allowedNow(team, agent), ...workspaceShare(team, agent)].flatMap((it) => edit(it)),
    ...grantsOf(team, agent).flatMap((it) => edit(path.isAbsolute(it) ? "/" : team.root, it)),
    ...agent.domains.map((domain) => `WebFetch(domain:${domain})`),
    ...(trust === "sandbox" ? ["Bash"] : agent.commands.map((command) => `Bash(${command}:*)`)),
  ];
}

export function headless(setup: AgentSetup, plan: RunPlan): Launch {
  const { agent } = setup;
  // Local settings are left out, because they can switch hooks off or widen the sandbox. Their deny rules are kept.
  const deny = valueAt(peekSettings(path.join(agent.dir, LOCAL_SETTINGS)), ["permissions", "deny"]);
  const permissions = {
    allow: allowed(setup, plan),
    deny: Array.isArray(deny) ? deny.filter((it) => typeof it === "string") : [],
  };
  const member = { ...memberSettings(setup), ...(plan.trust === "sandbox" ? sandboxSettings(setup) : {}) };
  const settings = merged(member, { disableAllHooks: false, autoMemoryEnabled: false, permissions });
  const flags = {
    "--output-format": "stream-json",
    "--permission-mode": plan.trust === "bypass" ? "bypassPermissions" : "dontAsk",
    "--setting-sources": "user,project",
    "--settings": plan.put("settings.json", JSON.stringify(settings)),
    "--max-turns": plan.turns || undefined,
    "--max-budget-usd": plan.dollars?.toFixed(4),
    "--model": agent.model,
    "--resume": plan.resumes,
  };
  return { program: "claude", args: ["-p", plan.prompt, "--verbose", ...flagArgs(flags)] };
}

function failureOf(
  events: Tree[],
  result: Tree | undefined,
  lines: string[],
  exit: number | string,
): Failure | undefined {
  if (!result) {
    const said = plainTail(lines);
    return {
      reason: said || `claude ended with ${exit} and no result`,
      passing: typeof exit === "string" || /no conversation found/i.test(said),
    };
  }
  // After an API error the subtype is still "success".
  if (!result.is_error) return undefined;
  if (result.subtype === "error_max_turns") return { reason: "it ran out of turns (limits.turnsPerRun)" };
  if (result.subtype === "error_max_budget_usd") return { reason: "it spent what was left of the day's dollars" };
  const message = [result.result ?? result.errors ?? result.terminal_reason ?? "it failed"].flat().join(" ");
  if (/no conversation found/i.test(message)) return { reason: message, passing: true };
  const limit = events.findLast(({ type }) => type === "rate_limit_event")?.rate_limit_info;
  const resetsAt = valueAt(limit, ["status"]) === "rejected" ? numberOr0(valueAt(limit, ["resetsAt"])) : 0;
  return apiFailure(message, resetsAt || Number(/limit reached\|(\d{10})/.exec(message)?.[1]) || undefined);
}

function tokensOf(usage: unknown): number {
  return ["input_tokens", "cache_creation_input_tokens", "output_tokens"].reduce(
    (sum, key) => sum + numberOr0(valueAt(usage, [key])),
    0,
  );
}

export function report(lines: string[], exit: number | string): Report {
  const events = jsonLines(lines);
  const result = events.findLast(({ type }) => type === "result");
  // A message is printed once for each of its blocks.
  const said = events.filter(({ type }) => type === "assistant").map(({ message }) => message as Tree);
  const replies = [...new Map(said.map((message) => [message?.id, message])).values()];
  const texts = said
    .flatMap((message) => (Array.isArray(message?.content) ? message.content : []))
    .flatMap((block) => block?.text ?? []);
  const session = events.find(({ type, subtype }) => type === "system" && subtype === "init")?.session_id;
  return {
    failure: failureOf(events, result, lines, exit),
    lastWords: String(texts.at(-1) ?? plainTail(lines)).slice(-4000),
    session: typeof session === "string" ? session : undefined,
    sessionDollars: numberOr0(result?.total_cost_usd) || undefined,
    tokens: Math.max(
      tokensOf(result?.usage),
      replies.reduce((sum, message) => sum + tokensOf(message?.usage), 0),
    ),
    turns: replies.length,
  };
}
