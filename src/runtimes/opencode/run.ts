import path from "node:path";
import { valueAt } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { type Adapter, adapterText } from "../adapter";
import { refuseOnWindows } from "../hook-line";
import { apiFailure, endedEarly, jsonLines, meterOf, numberOr0, reportOf, requestsIn, usageOf } from "../output";
import { flagArgs, type Launch, type Meter, type Report, type RunPlan } from "../runtime";
import { PLUGIN, RUN_AGENT } from "./api";
import { FEED } from "./feed";

export const ADAPTER: Adapter = { client: "OpenCode", code: "opencode-plugin.mjs", unhook: PLUGIN };

export function headless(setup: AgentSetup, { trust, put, prompt, resumes }: RunPlan): Launch {
  refuseOnWindows(setup);
  const feed = put("feed.jsonl", "");
  const plugin = put("plugin/index.js", adapterText(setup, ADAPTER, { trust, feed }));
  // Formatters and language servers would run the project's code outside the sandbox.
  const config = { plugins: [path.dirname(plugin)], snapshots: false, ...(trust === "bypass" ? {} : NO_PROJECT_CODE) };
  const flags = {
    "--format": "json",
    "--agent": RUN_AGENT,
    // Or it asks a model for one.
    "--title": `aipass run of @${setup.agent.name}`,
    "--model": setup.agent.model,
    "--session": resumes,
  };
  return {
    program: "opencode",
    args: ["run", "--standalone", "--auto", ...flagArgs(flags), prompt],
    // It takes its directory from PWD.
    env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config), AIPASS_OWN_ADAPTER: "1", PWD: setup.agent.dir },
    feed: { file: feed, lines: [FEED] },
  };
}

export const NO_PROJECT_CODE = { formatter: false, lsp: false };

export function meter(): Meter {
  return meterOf((event, tally) => {
    const { type, id, model, dollars } = event;
    if (type === "aipass.turn") tally.turns++;
    if (type === "aipass.tool_started") tally.running.add(id);
    if (type === "aipass.tool_ended") tally.running.delete(id);
    if (type === "aipass.usage") {
      const usage = usageOf(model, event, ["input", "output", "cacheRead", "cacheWrite"]);
      if (usage.input || usage.output) tally.requests.push({ ...usage, dollars: numberOr0(dollars) });
    }
    return /^(aipass\.(alive|tool_ended)|text|tool_use)$/.test(String(type));
  });
}

export function report(lines: string[], exit: number | string): Report {
  const events = jsonLines(lines);
  const error = events.findLast(({ type }) => type === "error")?.error;
  const message = ["status", "message"].flatMap((key) => valueAt(error, [key]) ?? []).join(" ");
  const hasNoLogin = /^provider\.(auth|no-route)$/.test(String(valueAt(error, ["type"])));
  // Its models can be of several providers, each with its own login and limits.
  const refused = { ...(hasNoLogin ? { reason: message, login: true } : apiFailure(message)), ofModel: true };
  return reportOf(lines, requestsIn(events, meter()), {
    failure: exit === 0 ? undefined : error ? refused : endedEarly("opencode", lines, exit),
    lastWords: valueAt(events.findLast(({ type }) => type === "text")?.part, ["text"]),
    session: events.find(({ sessionID }) => sessionID)?.sessionID,
  });
}
