// Runs inside OpenCode's server. Its output leaves out subagents, compaction and commands under way, so this tells the runner.

import fs from "node:fs";
import type { OpenCode, Totals } from "./api";

/** Each line of the feed starts with this. */
export const FEED = '{"type":"aipass.';

function countsOf({ cost, tokens }: Totals): Record<string, number> {
  const { input, output, reasoning, cache } = tokens;
  return { dollars: cost, input, output: output + reasoning, cacheRead: cache.read, cacheWrite: cache.write };
}

export async function feedRunner(opencode: OpenCode, file: string): Promise<void> {
  const sessions = new Map<string, { model: string; counts: Record<string, number> }>();
  let wrote = 0;
  const write = (type: string, more?: object): void => {
    wrote = performance.now();
    fs.appendFileSync(file, `${JSON.stringify({ type: `aipass.${type}`, ...more })}\n`);
  };
  await opencode.session.hook("context", async ({ sessionID, model }) => {
    // A resumed session's totals hold its earlier runs.
    const counts = sessions.get(sessionID)?.counts ?? countsOf(await opencode.session.get({ sessionID }));
    sessions.set(sessionID, { model: model.id, counts });
    write("turn");
  });
  // A subagent can hang as its session can, and its own commands are told.
  await opencode.tool.hook("execute.before", ({ id, tool }) => tool !== "subagent" && write("tool_started", { id }));
  void (async () => {
    for await (const { type, data } of opencode.event.subscribe()) {
      const session = data && sessions.get(data.sessionID);
      if (!session) continue;
      if (/^session\.tool\.(success|failed)$/.test(type)) write("tool_ended", { id: data.id });
      if (type.endsWith(".delta") && performance.now() - wrote > 1000) write("alive");
      if (type !== "session.usage.updated") continue;
      const counts = countsOf(data);
      const added = Object.entries(counts).map(([name, count]) => [name, count - (session.counts[name] ?? 0)]);
      session.counts = counts;
      write("usage", { model: session.model, ...Object.fromEntries(added) });
    }
  })();
}
