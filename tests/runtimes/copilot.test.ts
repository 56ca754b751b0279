import { expect, test } from "vitest";
import { report } from "../../src/runtimes/copilot/run";

test("a compaction is counted as a request, unless it made none, and cached input is counted apart", () => {
  const usage = { model: "claude-sonnet-4.5", inputTokens: 21_000, outputTokens: 100, cacheReadTokens: 20_000 };
  const events = [
    { type: "session.usage_record", data: { usage } },
    { type: "session.compaction_complete", data: { success: true, compactionTokensUsed: usage } },
    { type: "session.compaction_complete", data: { success: false } },
  ];
  const lines = events.map((event) => JSON.stringify(event));
  const request = { model: usage.model, input: 1000, output: 100, cacheRead: 20_000, cacheWrite: 0 };
  expect(report(lines, 0)).toMatchObject({ tokens: 2200, requests: [request, request] });
});
