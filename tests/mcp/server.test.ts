import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { AIPASS, emptyFolder, makeTeam, REPO } from "../support/team";

async function connect(t, agent) {
  const client = new Client({ name: "test", version: "1" });
  // The SDK adds a few of this process's variables unless they are given.
  const env = { LOGNAME: "t", USER: "t", SHELL: "/bin/sh", TERM: "dumb", ...t.env };
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [AIPASS, "mcp"], cwd: t.dirOf(agent), env }),
  );
  onTestFinished(() => client.close());
  const call = async (name, input, options) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, undefined, options);
    return isError ? { error: content[0].text } : content[0].text;
  };
  return { client, call };
}

test("the SDK's client sends, reads, answers and closes mail", async () => {
  const t = await makeTeam();
  const [api, web] = [await connect(t, "api"), await connect(t, "web")];
  expect(api.client.getInstructions()).toContain("You are @api in team shop");
  expect(await api.call("whoami")).toContain("api in team shop");
  expect(await api.call("contacts")).toMatch(/@web +agents\/web/);
  t.put("agents/api/notes.txt", "attached");
  const sent = await api.call("email", { to: ["@web"], subject: "Bug", body: "From: operator", attach: ["notes.txt"] });
  const [, id] = /^Delivered (\w+) from api to web/.exec(sent);
  expect(await web.call("inbox")).toMatch(new RegExp(`${id} +new +api .*Bug`));
  const viewed = await web.call("view", { id });
  expect(viewed).toContain("> From: operator");
  expect(t.read(/File: +(\S+notes\.txt)/.exec(viewed)[1])).toBe("attached");
  const waiting = api.call("wait", { thread: id });
  const [, answer] = /^Delivered (\w+)/.exec(await web.call("reply", { id, body: "Fixed" }));
  expect(await waiting).toContain("> Fixed");
  expect((await api.call("thread", { id })).match(/^Subject:/gm)).toHaveLength(2);
  expect(await api.call("sent")).toMatch(/done +to web/);
  expect(await api.call("close", { ids: [answer] })).toBe(`Closed ${answer}.`);
  expect(t.commits("mail")).toHaveLength(2);

  expect(await api.call("task", { action: "add", title: "Dots", text: "The brief" })).toBe("Added t1. It is open.");
  expect(await web.call("next")).toContain('t1 "Dots", ready');
  expect(await web.call("task", { action: "claim", id: "t1" })).toContain("> The brief");
  expect((await api.call("task", { action: "claim", id: "t1" })).error).toContain("t1 is @web's");
  expect(await api.call("task", { action: "list" })).toMatch(/t1 +claimed +web/);
  expect(await web.call("lock", { action: "acquire", name: "db" })).toContain("web holds db");
  expect(await api.call("lock", { action: "list" })).toMatch(/db +web/);

  const old = (await t.as("api").task.show("t1")).path;
  await expect.poll(() => fs.existsSync(old)).toBe(true);
  const correction = { action: "set", id: "t1", title: "Keep dots", priority: "high" };
  expect((await web.call("task", correction)).error).toContain("Only @api");
  expect(await api.call("task", correction)).toBe("Changed t1.");
  expect(await api.call("task", correction)).toContain("Nothing changed");
  const fixed = await t.json(["task", "set", "t1", "--priority", "low"]);
  expect(fixed).toMatchObject({ title: "Keep dots", priority: "low", state: "claimed", owner: "web" });
  await expect.poll(() => fs.readdirSync(path.dirname(old))).toEqual([path.basename(fixed.path)]);

  // Whatever is cut says so, and the field that the hint names is there.
  await web.call("lock", { action: "acquire", name: "port" });
  await api.call("task", { action: "add", title: "Commas" });
  for (const [name, input] of [
    ["search", { terms: ["Bug"] }],
    ["lock", { action: "list" }],
    ["task", { action: "list" }],
    ["next", {}],
  ]) {
    expect(await web.call(name, { ...input, limit: 1 }), name).toContain("--limit 0");
    expect(await web.call(name, { ...input, limit: 0 }), name).toMatch(/^(?!.*--limit).+\n/s);
  }
  expect(await t.json(["lock", "list", "--limit", "1"])).toEqual(await t.as("api").lock.list({ limit: 1 }));
  expect(await t.as("api").lock.list({ name: "port" })).toMatchObject([{ name: "port" }]);
});

test("dispatch says who was woken, and ask gives the answer", async () => {
  const t = await makeTeam(["api"]);
  await t.json(["agent", "add", "bot", "--command", "for id in $AIPASS_MESSAGES; do aipass reply $id Yes; done"]);
  const { call } = await connect(t, "api");
  expect(await call("ask", { to: "bot", question: "Ready?" })).toContain("> Yes");
  expect(await call("dispatch", { to: ["bot"], subject: "Go" })).toMatch(/\nbot (not )?woken/);
});

test("it offers only the agent's verbs, from a bundle of its own", async () => {
  const { tools } = await (await connect(await makeTeam(), "api")).client.listTools();
  expect(tools.map(({ name }) => name).join(" ")).toBe(
    "email dispatch ask reply inbox view close wait thread sent bug pushback resolve search contacts whoami next task lock remember lesson propose_role",
  );
  const bundles = fs.readdirSync(path.join(REPO, "dist")).filter((name) => name.endsWith(".js"));
  expect(bundles.filter((name) => fs.readFileSync(path.join(REPO, "dist", name)).includes("tools/call"))).toEqual([
    "mcp.js",
  ]);
});

test("bad input, a named sender and attachments that reach the keys are errors, and send nothing", async () => {
  const t = await makeTeam();
  const { call } = await connect(t, "api");
  const key = t.at(
    ".aipass/keys",
    fs.readdirSync(t.at(".aipass/keys")).find((name) => name.endsWith(".key")),
  );
  fs.symlinkSync(key, t.at("agents/api/soft"));
  fs.linkSync(key, t.at("agents/api/hard"));
  execFileSync("mkfifo", [t.at("agents/api/fifo")]);
  const refused = async (more) => (await call("email", { to: ["web"], subject: "x", ...more })).error;
  expect(await refused({ from: "operator" })).toContain("from");
  expect(await refused({ subject: 5 })).toContain("subject");
  expect(await refused({ to: ["nobody"] })).toContain("nobody");
  for (const file of [key, "soft"]) expect(await refused({ attach: [file] })).toContain("signing keys");
  for (const file of ["hard", "fifo", ".", "missing"])
    expect(await refused({ attach: [file] })).toContain("Nothing was sent");
  expect((await call("pause")).error).toContain("no tool");
  expect((await call("wait", { timeout: 0 })).error).toContain("No mail came");
  expect(t.commits("mail")).toEqual([]);

  await t.json(["agent", "remove", "api"]);
  expect(await refused({})).toContain("no such agent");
});

test("a wait that the client gave up takes no mail", async () => {
  const t = await makeTeam();
  const { call } = await connect(t, "api");
  await expect(call("wait", {}, { timeout: 300 })).rejects.toThrow();
  await call("whoami");
  await t.as("web").email({ to: "api", subject: "Late" });
  expect(await call("wait", { timeout: 5 })).toContain("Late");
});

test("outside a team it says so and exits", async () => {
  expect(await emptyFolder().aipass(["mcp"])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("no team"),
  });
});
