import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { activityReader, noteToolUse } from "../../src/features/monitor/activity";
import { CUES, SAMPLE_RATE, samplesOf, thinner } from "../../src/features/monitor/cues";
import { isDue } from "../../src/features/monitor/notifier";
import { subjectOf } from "../../src/features/monitor/tool-use";
import { teamPaths } from "../../src/team/paths";
import { screenLines } from "../../src/verbs/monitor/screen";
import { scratch } from "../support/team";

const subject = (tool, input) => subjectOf({ tool, input, cwd: "/team/web/src" }, "/team/web");

test.each([
  ["cd src && TOKEN=hunter npm test 2>&1 | tail -5", "npm test, tail"],
  ["mysql -uroot -phunter", "mysql"],
  ["echo hunter | docker login --password-stdin", "echo, docker login"],
  ['curl -H "X-Key: a; hunter" https://me:hunter@example.com/hunter', "curl"],
  ["git -c http.extraHeader=hunter push", "git"],
  ["cat > .env <<EOF\nhunter\nEOF", "cat"],
  ["export KEY=hunter; sh -c 'hunter'", "export, sh"],
  ["KEY=hunter", ""],
  ["for x in hunter; do /usr/bin/ssh $x; done", "ssh"],
  [`ghp_${"a1".repeat(18)}`, ""],
])("of a command line only the programs are kept: %s", (command, shown) => {
  expect(subject("Bash", { command })).toBe(shown);
});

test("of other tools only the file is kept", () => {
  expect([
    subject("Write", { file_path: "a.ts", content: "hunter" }),
    subject("read", { path: "/etc/hosts" }),
    subject("apply_patch", { command: "*** Begin Patch\n*** Add File: b.ts\n+hunter\n*** End Patch" }),
    subject("Grep", { pattern: "hunter" }),
    subject("WebFetch", { url: "https://example.com/?key=hunter" }),
    subject("mcp__db__run", { command: "hunter" }),
    subject("mcp__http__get", { path: "/v1/orders?key=hunter" }),
  ]).toEqual(["src/a.ts", "/etc/hosts", "src/b.ts", "", "", "", ""]);
});

test("tool activity is read once and in order across rotations, and its files stay small", () => {
  const paths = teamPaths(scratch());
  fs.mkdirSync(paths.run, { recursive: true });
  const read = activityReader(paths);
  const seen = read();
  for (let at = 0; at < 6000; at++) {
    noteToolUse(paths, { at, agent: "web", tool: "Edit", what: "é".repeat(60) });
    if (at % 700 === 0) seen.push(...read());
    if (at === 10) fs.appendFileSync(`${paths.run}/activity.jsonl`, "torn{\nnull\n");
  }
  expect([...seen, ...read()].map(({ date }) => Date.parse(date))).toEqual([...Array(6000).keys()]);
  expect(fs.readdirSync(paths.run).map((it) => fs.statSync(`${paths.run}/${it}`).size < 270_000)).toEqual([true, true]);
});

test("the cues are short, distinct, audible, and neither clip nor click", () => {
  const all = CUES.map(samplesOf);
  expect(new Set(all.map((it) => it.join())).size).toBe(6);
  for (const samples of all) {
    const peak = Math.max(...samples.map(Math.abs));
    expect([samples.length < SAMPLE_RATE / 2, peak > 0.05, peak < 1]).toEqual([true, true, true]);
    expect(Math.abs(samples[0]) + Math.abs(samples.at(-1))).toBeLessThan(0.001);
  }
});

test("a burst is thinned, and an error is heard through it", () => {
  const pick = thinner();
  const heard = Array.from({ length: 50 }, (_, i) => pick(i === 1 ? ["tool", "error"] : ["tool", "other"], i * 100));
  expect(heard.filter(Boolean)).toEqual(["tool", "error", "tool", "tool"]);
});

test("a prompt alerts only once it has been left, and nothing old alerts", () => {
  const due = (kind, seconds) => isDue({ id: "a", kind, date: new Date(0).toISOString() }, seconds * 1000);
  expect([due("prompt", 5), due("prompt", 20), due("held", 0), due("held", 90_000)]).toEqual([
    false,
    true,
    true,
    false,
  ]);
});

test("the screen fits any size, with wide characters too", () => {
  const date = new Date().toISOString();
  const view = (n, text) => ({
    ...{ team: "shop", alerts: [], filter: {}, back: 0 },
    agents: Array.from({ length: n }, (_, i) => ({
      ...{ name: `agent-${i}`, role: "", state: i === n - 1 ? "waiting" : "stopped", doing: text },
      ...{ unread: i, dollars: i, tokens: i * 1e5 },
    })),
    needs: Array(n).fill({ kind: "held", date, summary: text, command: "aipass held" }),
    entries: Array(n).fill({ date, event: "mail", kind: "mail", summary: text }),
  });
  const text = fc.string({ unit: fc.constantFrom("a", " ", "語", "🎉"), size: "large" });
  const upTo = (max, min = 1) => fc.integer({ min, max });
  fc.assert(
    fc.property(upTo(60, 0), text, upTo(200), upTo(70), (n, words, columns, rows) => {
      const lines = screenLines(view(n, words), { columns, rows, colour: false });
      expect(lines).toHaveLength(rows);
      expect(lines.filter((line) => line.replace(/語|🎉/gu, "xx").length > columns)).toEqual([]);
      if (n && columns >= 60 && rows >= 8) expect(lines.join("\n")).toContain("◆ waiting");
    }),
    { seed: 8 },
  );
});
