import path from "node:path";
import { valueAt } from "../../base/tree";
import { type AgentSetup, allowedNow, grantsOf, workspaceShare } from "../../sandbox/policy";
import { peekSettings } from "../../team/config";
import { merged } from "../merge";
import { flagArgs, type Launch, type RunPlan } from "../runtime";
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
  return {
    program: "claude",
    args: ["-p", plan.prompt, "--verbose", "--include-partial-messages", ...flagArgs(flags)],
  };
}
