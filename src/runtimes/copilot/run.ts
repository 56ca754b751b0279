import { randomUUID } from "node:crypto";
import path from "node:path";
import { valueAt } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { apiFailure, endedEarly, jsonLines, meterOf, reportOf, requestsIn, usageOf, withoutCached } from "../output";
import { flagArgs, type Launch, type Meter, type Report, type RunPlan } from "../runtime";
import { adapterFiles, copilotHome, hooksText } from "./files";

const COUNTS = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"];
/** The events that tell of a request, and the field that holds its counts. */
const USAGE = new Map([
  ["session.usage_record", "usage"],
  ["session.compaction_complete", "compactionTokensUsed"],
]);

/** As a plugin, which it loads whether or not the folder is trusted. */
function pluginArgs(setup: AgentSetup, { put, trust }: RunPlan): string[] {
  const folder = path.dirname(put("aipass/plugin.json", JSON.stringify({ name: "aipass", hooks: "hooks.json" })));
  put("aipass/hooks.json", hooksText(setup, folder));
  for (const [name, text] of adapterFiles(setup, { trust })) put(`aipass/${name}`, text);
  return ["--plugin-dir", folder];
}

export function headless(setup: AgentSetup, plan: RunPlan): Launch {
  const { trust, prompt, resumes } = plan;
  const session = resumes ?? randomUUID();
  const flags = { "--output-format": "json", "--model": setup.agent.model, "--session-id": session };
  // GitHub's server acts with the user's login, and a language server runs the project's code outside the sandbox.
  const limits = ["--allow-all-paths", "--disable-builtin-mcps", "--excluded-tools=lsp"];
  const urls = setup.agent.domains.map((domain) => `--allow-url=${domain}`);
  return {
    program: "copilot",
    args: [
      ...["-p", prompt, "--no-ask-user", ...flagArgs(flags), ...pluginArgs(setup, plan)],
      ...(trust === "bypass" ? ["--allow-all"] : [...limits, ...urls]),
    ],
    env: { AIPASS_OWN_ADAPTER: "1" },
    // It prints no tokens, but its record of the session has them.
    feed: {
      file: path.join(copilotHome(setup), "session-state", session, "events.jsonl"),
      lines: [...USAGE.keys()].map((type) => `{"type":"${type}"`),
    },
  };
}

export function meter(): Meter {
  return meterOf(({ type, data }, tally) => {
    const at = (...keys: string[]): unknown => valueAt(data, keys);
    if (type === "assistant.turn_start") tally.turns++;
    const field = USAGE.get(String(type));
    if (field && at(field)) tally.requests.push(withoutCached(usageOf(at(field, "model"), at(field), COUNTS)));
    // A subagent can hang as its session can, and its own commands are printed.
    if (type === "tool.execution_start" && at("toolName") !== "task") tally.running.add(at("toolCallId"));
    if (type === "tool.execution_complete") tally.running.delete(at("toolCallId"));
    return /^tool\.|^assistant\.(message|\w+_delta)$/.test(String(type));
  });
}

export function isNoise(line: string): boolean {
  return /^\{"type":"(\w+\.\w+_delta|model\.|tool\.(shell_output|execution_partial)|session\.\w+_(loaded|changed|updated))/.test(
    line,
  );
}

export function report(lines: string[], exit: number | string): Report {
  const events = jsonLines(lines);
  const said = (type: string, key: string): unknown =>
    events.flatMap((it) => (it.type === type && valueAt(it.data, [key])) || []).at(-1);
  const error = said("session.error", "message");
  const isQuota = said("session.error", "errorType") === "quota";
  const reason = `${isQuota ? "Usage limit: " : ""}${error}`;
  // It exits 0 after an interrupt.
  const ending = said("abort", "reason") ? "an interrupt" : exit;
  return reportOf(lines, requestsIn(events, meter()), {
    failure: ending === 0 ? undefined : error ? apiFailure(reason) : endedEarly("copilot", lines, ending),
    lastWords: said("assistant.message", "content"),
    session: events.findLast(({ type }) => type === "result")?.sessionId,
  });
}
