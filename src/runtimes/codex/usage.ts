// What a run used. Codex prints only the whole thread's total, and nothing if the run fails or is stopped,
// so this reads its record of the thread.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { valueAt } from "../../base/tree";
import { jsonLines, numberOr0 } from "../output";

export function tokensOf(usage: unknown): number {
  const count = (key: string): number => numberOr0(valueAt(usage, [key]));
  return count("input_tokens") - count("cached_input_tokens") + count("output_tokens");
}

function recordOf(thread: string): string {
  const dir = path.join(process.env.CODEX_HOME ?? path.join(os.homedir(), ".codex"), "sessions");
  try {
    const names = fs.readdirSync(dir, { recursive: true, encoding: "utf8" });
    const name = names.find((it) => it.endsWith(`-${thread}.jsonl`));
    return name ? fs.readFileSync(path.join(dir, name), "utf8") : "";
  } catch {
    return "";
  }
}

/** The tokens of each model request since the thread was last prompted. */
export function latestRequests(thread: string): number[] {
  const lines = recordOf(thread).split("\n");
  const entries = jsonLines(lines.filter((line) => /"(task_started|token_usage_record)"/.test(line)));
  return entries
    .slice(entries.findLastIndex(({ payload }) => valueAt(payload, ["type"]) === "task_started") + 1)
    .flatMap(({ type, payload }) => (type === "token_usage_record" ? tokensOf(valueAt(payload, ["usage"])) : []));
}
