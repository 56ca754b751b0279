// What the product adds to a model's context, in characters. The budgets are the figures in docs/performance.md.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { fire, write } from "../support/session";
import { AIPASS, makeTeam, REPO, run } from "../support/team";

const MCP_CALLS = [
  {
    method: "initialize",
    params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } },
  },
  { method: "tools/list" },
];

async function toolList(t) {
  const server = run(process.execPath, [AIPASS, "mcp"], { cwd: t.dirOf("api"), env: t.env, input: null });
  let lines = 0;
  server.child.stdout.on("data", (chunk) => {
    lines += String(chunk).split("\n").length - 1;
    if (lines === MCP_CALLS.length) server.child.stdin.end();
  });
  for (const [id, call] of MCP_CALLS.entries())
    server.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...call })}\n`);
  const [hello, list] = (await server).stdout.split("\n", 2).map((line) => JSON.parse(line).result);
  return hello.instructions + JSON.stringify(list.tools);
}

test("what a session is told costs no more than the docs say", async () => {
  const t = await makeTeam([]);
  const { agent } = t.as("operator");
  await agent.add("api", { role: "The HTTP API" });
  await agent.add("web", { role: "The web client" });
  await agent.add("docs", {
    role: "The manual",
    command: 'printf %s "$AIPASS_PROMPT" > prompt; aipass close $AIPASS_MESSAGES',
  });
  const mail = { subject: "Path fails on dotted names", body: "parse('a.b.ts') gives a; expected a.b" };

  const start = (await fire(t, "api", "SessionStart")).context;
  await t.as("web").email({ to: ["api"], ...mail });
  const notice = (await fire(t, "api", "PostToolBatch")).context;
  const quiet = (await fire(t, "api", "PostToolBatch")).stdout;
  const refusal = (await write(t, "api", "agents/web/src/path.ts")).stderr;
  await t.as("web").dispatch({ to: ["docs"], ...mail });
  await expect.poll(() => t.commits("close")).toHaveLength(1);
  const told = {
    "A session's start": start,
    "A notice of one new message": notice,
    "A tool call with no news": quiet,
    "A refusal by the guard": refusal,
    "The prompt of a run": t.read("agents/docs/prompt"),
    "MCP's instructions and tool list": await toolList(t),
  };

  const page = fs.readFileSync(path.join(REPO, "docs/performance.md"), "utf8");
  for (const [what, text] of Object.entries(told)) {
    const stated = Number(new RegExp(`^\\| ${what} \\| ([\\d,]+) \\|`, "m").exec(page)?.[1].replace(",", ""));
    const { length } = text.replaceAll(t.root, "/home/me/shop");
    expect.soft(length, `${what}: cut it, or change the figure in docs/performance.md`).toBeLessThanOrEqual(stated);
    expect.soft(length, `${what}: lower the figure in docs/performance.md`).toBeGreaterThanOrEqual(stated * 0.9);
  }
});
