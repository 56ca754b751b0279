// What a run used. Codex prints only the whole thread's total, and nothing if the run fails or is stopped,
// so this reads its record of the thread.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { readIfExists, stampSafely } from "../../base/files";
import { valueAt } from "../../base/tree";
import { jsonLines, usageOf, withoutCached } from "../output";
import type { Meter, Usage } from "../runtime";

export function codexUsage(model: unknown, counts: unknown): Usage {
  const names = ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"];
  return withoutCached(usageOf(model, counts, names));
}

function recordOf(thread: string): string | undefined {
  const dir = path.join(process.env.CODEX_HOME ?? path.join(os.homedir(), ".codex"), "sessions");
  try {
    const name = fs
      .readdirSync(dir, { recursive: true, encoding: "utf8" })
      .find((it) => it.endsWith(`-${thread}.jsonl`));
    return name && path.join(dir, name);
  } catch {
    return undefined;
  }
}

/** Each request since the thread was last prompted. None if that was before `since`, in an earlier run. */
function latestRequests(record: string, since: number): Usage[] {
  const lines = (readIfExists(record)?.toString() ?? "").split("\n");
  const entries = jsonLines(lines.filter((line) => /"(task_started|token_usage_record)"/.test(line)));
  const start = entries.findLastIndex(({ payload }) => valueAt(payload, ["type"]) === "task_started");
  if (Date.parse(String(entries[start]?.timestamp)) < since) return [];
  return entries
    .slice(start + 1)
    .flatMap(({ type, payload }) =>
      type === "token_usage_record" ? codexUsage(valueAt(payload, ["model"]), valueAt(payload, ["usage"])) : [],
    );
}

export function meter(since = Date.now()): Meter {
  const running = new Set<unknown>();
  let [thread, isPrompted] = ["", false];
  let record: string | undefined;
  let known = { stamp: "", requests: [] as Usage[] };
  const requests = (): Usage[] => {
    record ??= isPrompted ? recordOf(thread) : undefined;
    const stamp = record ? stampSafely(record) : "";
    if (record && stamp !== known.stamp) known = { stamp, requests: latestRequests(record, since) };
    return known.requests;
  };
  return {
    running,
    requests,
    turns: () => requests().length,
    read({ type, item, thread_id }) {
      const [id, kind] = [valueAt(item, ["id"]), valueAt(item, ["type"])];
      if (type === "thread.started") thread = String(thread_id);
      if (type === "turn.started") isPrompted = true;
      // A to-do list is open for the whole turn.
      if (type === "item.started" && kind !== "todo_list") running.add(id);
      if (type === "item.completed") running.delete(id);
      return type !== "error" && kind !== "error";
    },
  };
}
