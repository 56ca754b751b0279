import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { fire, write } from "../support/session";
import { makeTeam } from "../support/team";
import { atRest, teamOfCommands } from "../support/waking";

const api = { as: "api" };
const web = { as: "web" };
const refusal = (cause) => ({ code: 1, stderr: expect.stringContaining(cause) });
const states = async (t) => (await t.json(["bugs"])).map(({ state }) => state);

test("a bug against a path goes to its owner, with the failing command's output, exit code and commit", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  t.put("agents/web/stem.js", "");
  t.git("init", "-q");
  t.git("commit", "-q", "--allow-empty", "-m", "start");
  const token = `ghp_${"aB3dE6gH9".repeat(4)}`;
  t.put(
    "agents/api/fail.sh",
    `setsid tail -f ${t.at("agents/web/stem.js")} & echo first; seq 100000; echo '\`\`\`'; echo ${token}; echo "last, as $AIPASS_AGENT"; exit 3`,
  );
  const args = [
    "bug",
    "../web/stem.js:12",
    "Dots are lost",
    "--run",
    "sh fail.sh",
    "--done",
    "a.b",
    "--ruled-out",
    "The cache",
  ];
  const sent = await t.json(args, { ...api, env: { AIPASS_AGENT: "api" } });
  const { body, ...header } = await t.as("web").view(sent.id);
  expect(header).toMatchObject({ from: "api", subject: "Dots are lost", kind: "bug", dispatch: true });
  expect(body.match(/^## .*/gm)).toEqual([
    "## Objective",
    "## Done when",
    "## Where to look",
    "## What happened",
    "## Ruled out",
  ]);
  for (const part of [
    "- agents/web/stem.js:12",
    t.git("rev-parse", "HEAD").trim(),
    "exit code 3",
    "````\nfirst",
    "last, as api",
    "push back",
  ]) {
    expect(body).toContain(part);
  }
  expect([body.length < 7000, body.includes(token)]).toEqual([true, false]);
  expect(await t.json(["owner", "../web/new/file.ts"], api)).toMatchObject({ owner: "web" });
  expect(await t.json(["owner", "../../README.md"], api)).toMatchObject({ owner: "operator" });
});

test("a report with no objective or nowhere to look is refused; an issue's URL and a line are enough", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  expect(await t.aipass(["bug", "@web", "It fails"], api)).toMatchObject(refusal("needs somewhere to look"));
  expect(await t.aipass(["brief", "@web", "--run", "touch ran"], api)).toMatchObject(refusal("needs an objective"));
  expect(await t.aipass(["bug", "../wbe/x.ts", "It fails"], api)).toMatchObject(refusal("There is no"));
  const issue = ["bug", "@web", "It fails", "--issue", "https://tracker.example/42"];
  expect((await t.aipass([...issue, "--print"], api)).stdout).toMatch(
    /^## Objective\n\nIt fails\n\n## Where to look\n\n- https/,
  );
  const listed = await t.json([...issue, "--known", "- one", "--known", "- two", "--print"], api);
  expect(listed.body).toContain("- one\n\n- two");
  // An interrupted report takes its command with it.
  await t.aipass([...issue, "--run", "echo $$ > pid; sleep 0.1; kill $PPID; exec sleep 30"], api);
  const state = () => spawnSync("ps", ["-o", "stat=", "-p", t.read("agents/api/pid").trim()]).stdout.toString();
  await expect.poll(state).toMatch(/^\s*(Z|$)/);
  expect([t.commits("mail"), fs.existsSync(t.at("agents/api/ran"))]).toEqual([[], false]);
  expect((await t.json([...issue, "--no-dispatch"], api)).wake).toBeUndefined();
});

test.each([
  "# Title\n\n## Objective\nFix it\n\n## Where to look\nx.ts\n\n```\n## Proposal\n```\n",
  "\ufeff# Title\r\n### 1. Goal:\r\nFix it\r\n### Steps to reproduce\r\nx.ts\r\n\r\n```\r\n## Proposal\r\n```",
  "# Title\n**Objective**: Fix it\nWHERE: x.ts\n\n```\n## Proposal\n```\n",
  "# Title\nFix it\n\nFiles\n-----\nx.ts\n\n```\n## Proposal\n```\n",
])("a Markdown file is read as people write it: %j", async (input) => {
  const t = await makeTeam([]);
  const { subject, body } = await t.json(["bug", "@operator", "--body-file", "-", "--print"], { input });
  expect([subject, body.split("\n\n---")[0]]).toEqual([
    "Title",
    "## Objective\n\nFix it\n\n## Where to look\n\nx.ts\n\n```\n## Proposal\n```",
  ]);
});

test("pushback, its answer and the fix each wake the other side once", async () => {
  const t = await teamOfCommands({
    api: 'if aipass view $AIPASS_MESSAGES | grep -q "Which input"; then aipass reply $AIPASS_MESSAGES a.b.ts; else aipass close $AIPASS_MESSAGES; fi',
    web: 'if [ -e asked ]; then aipass close $AIPASS_MESSAGES --fixed abc123; else touch asked; aipass pushback $AIPASS_MESSAGES "Which input?"; fi',
  });
  const { id } = await t.json(["bug", "@web", "Dots", "--where", "x"], api);
  await atRest(t);
  expect(t.starts()).toEqual(["web", "api", "web", "api"]);
  expect(await t.json(["bugs"])).toMatchObject([{ id, state: "fixed", ref: "abc123", owner: "web", from: "api" }]);
  expect([await t.subjects("api"), await t.as("web").inbox()]).toEqual([["Needs more: Dots", "Fixed: Dots"], []]);
});

test("bugs follows each report's state, and only those it concerns may end it", async () => {
  const t = await teamOfCommands({ api: {}, web: {}, docs: {} });
  const file = async () => (await t.as("api").bug({ to: "@web", objective: "Dots", where: "x", dispatch: false })).id;
  const first = await file();
  await t.json(["pushback", first, "Which?"], web);
  expect(await states(t)).toEqual(["needs-info"]);
  await t.json(["reply", first, "This"], api);
  expect(await states(t)).toEqual(["open"]);
  expect(await t.aipass(["close", first, "--wontfix"], { as: "docs" })).toMatchObject(refusal("for web or api to end"));
  expect((await t.json(["close", first, "--wontfix", "--note", "By design"], web)).wake).toMatchObject([
    { agent: "api" },
  ]);
  expect(await t.aipass(["pushback", first, "Why?"], web)).toMatchObject(refusal("already ended"));
  expect(await t.aipass(["close", first, "--fixed"], web)).toMatchObject(refusal("already ended"));
  expect((await t.json(["close", await file(), "--duplicate", first.slice(-8)], web)).report.ref).toBe(first);
  await t.json(["close", await file()], web);
  expect([await states(t), await t.as("web").inbox()]).toEqual([["closed", "duplicate", "wontfix"], []]);
  const plain = await t.as("api").email({ to: "web", subject: "S" });
  expect(await t.aipass(["close", plain.id, "--fixed"], web)).toMatchObject(refusal("not a bug report"));
});

test("the guard suggests aipass bug and judges its --run, which is no way round the trust listed", async () => {
  const t = await makeTeam();
  expect((await write(t, "api", "agents/web/x.ts")).stderr).toContain(
    'aipass bug @web "WHAT IS WRONG" --where agents/web/x.ts',
  );
  const call = (line) =>
    fire(t, "api", "PreToolUse", { tool_name: "Bash", tool_input: { command: `aipass bug @web S --run '${line}'` } });
  expect([(await call("rm ../web/x")).code, (await call("npm test")).code]).toEqual([2, 0]);
  await t.json(["agent", "set", "api", "--commands", "node --version"]);
  const listed = async (line) =>
    (await t.aipass(["bug", "@web", "S", "--print", "--run", line], { ...api, env: { AIPASS_TRUST: "listed" } })).code;
  expect([await listed("node --version"), await listed("node --version; id"), await listed("id")]).toEqual([0, 1, 1]);
});
