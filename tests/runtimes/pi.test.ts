import fs from "node:fs";
import { expect, test } from "vitest";
import { unlisted } from "../../src/guard/listed";
import { report } from "../../src/runtimes/pi/run";
import { makeTeam } from "../support/team";

const EXTENSION = "agents/web/.pi/extensions/aipass/index.js";

async function teamWithWeb(files = {}) {
  const t = await makeTeam([]);
  t.git("init", "-q");
  for (const [file, content] of Object.entries(files)) t.put(file, content);
  const added = await t.json(["agent", "add", "web", "--runtime", "pi"]);
  const hooks = async () => (await t.as("operator").doctor()).checks.find(({ name }) => name === "web's hooks");
  return { t, added, hooks };
}

test("the extension is ignored by git, and removed with the folders made for it", async () => {
  const { t, added } = await teamWithWeb();
  expect(added.notes.join()).toContain("pi is not on the PATH");
  expect(t.git("status", "--porcelain", "-uall")).not.toContain(".pi");
  await t.json(["init"]);
  await t.json(["agent", "remove", "web"]);
  expect(fs.existsSync(t.at("agents/web/.pi"))).toBe(false);
});

test("the user's own extensions stay, also when the runtime changes", async () => {
  const { t } = await teamWithWeb({ "agents/web/.pi/extensions/mine.ts": "" });
  await t.json(["agent", "set", "web", "--runtime", "claude"]);
  expect(fs.readdirSync(t.at("agents/web/.pi/extensions"))).toEqual(["mine.ts"]);
});

test("doctor fires the installed extension, mends it, and finds what would hide it from Pi", async () => {
  const { t, hooks } = await teamWithWeb();
  expect(await hooks()).toMatchObject({ result: "ok", detail: expect.stringContaining("fired") });
  t.put(EXTENSION, `${t.read(EXTENSION)}// older\n`);
  expect((await hooks()).detail).toContain("outdated");
  t.put(EXTENSION, "");
  expect((await hooks()).detail).toContain("missing");
  await t.as("operator").doctor({ fix: true });
  expect((await hooks()).result).toBe("ok");
  for (const [file, content] of Object.entries({
    "extensions/index.ts": "",
    "extensions/.gitignore": "*\n",
    "settings.json": '{"extensions": ["-extensions/aipass/index.js"]}',
  })) {
    t.put(`agents/web/.pi/${file}`, content);
    expect(await hooks()).toMatchObject({ result: "problem", detail: expect.stringContaining(file) });
    fs.rmSync(t.at(`agents/web/.pi/${file}`));
  }
});

const refusal = (command) => unlisted({ commands: ["npm test", "ls"] }, { tool: "bash", input: { command }, cwd: "/" });

test.each([
  "npm test -- --run 'a b' 2>&1 | ls src/*.ts > out",
  'aipass view 7k2m && aipass reply 7k2m "Fixed, at a cost of 5\\$" || ls; ls # $(rm x)',
  "aipass reply 7k2m 'uses $(x) and `y`'",
  "aipass email @api Hi --body-file - <<'EOF'\n$(rm x)\nEOF",
  "aipass email @api Hi \\\n  --body-file - <<EOF\nplain\nEOF",
  "drone @ai_mail inbox",
])("listed passes %j", (line) => expect(refusal(line)).toBeUndefined());

test.each([
  "npm install",
  "npm testing",
  "./aipass inbox",
  "aipass agent set web --trust bypass",
  "ls; rm x",
  "ls & rm x",
  "ls | sh",
  "ls\nrm x",
  "ls $(rm x)",
  'ls "`rm x`"',
  "ls <(rm x)",
  'ls "$\\\n(rm x)"',
  "ls $\\\n{PATH:=.}",
  "ls $((PATH=0))",
  "ls <<EOF\n$(rm x)\nEOF",
  "ls <<EOF\nEO\\\nF\nrm x\nEOF",
  "ls <<'EOF' | sh\nx\nEOF",
  "ls <<< $(rm x)",
  "PATH=. ls",
  "PATH=.; ls",
  "for PATH in .; do ls; done",
  "ls() { ls; }",
  "ls {PATH}>x",
  "ls > $TARGET",
  "ls > /dev/tcp/127.0.0.1/1",
  "> x",
])("listed refuses %j", (line) => expect(refusal(line)?.why).toBe("unlisted"));

test("a report counts no cache reads, survives a log with no middle, and knows which failures pass", () => {
  const usage = { input: 10, output: 5, cacheWrite: 1, cacheRead: 1000, cost: { total: 0.5 } };
  const said = { role: "assistant", content: [{ type: "text", text: "Bye" }], usage, stopReason: "stop" };
  const of = (...events) =>
    report(
      [{ type: "session", id: "s" }, ...events].map((it) => JSON.stringify(it)),
      0,
    );
  expect(of({ type: "message_end", message: said }, { type: "agent_end", messages: [said, said] })).toMatchObject({
    lastWords: "Bye",
    session: "s",
    requests: [{ dollars: 0.5 }, { dollars: 0.5 }],
    tokens: 32,
    turns: 2,
  });
  const failing = (errorMessage) =>
    of({ type: "message_end", message: { ...said, stopReason: "error", errorMessage } }).failure;
  expect([failing("401 bad key").login, failing("529 overloaded").passing]).toEqual([true, true]);
  expect(failing("You have hit your ChatGPT usage limit").limitedUntil).toBeDefined();
  expect(report(["No session found matching 's'"], 1).failure.passing).toBe(true);
});
