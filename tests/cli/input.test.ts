import { expect, test } from "vitest";
import { fingerprint } from "../../src/features/watch/fingerprint";
import { makeTeam, run } from "../support/team";

const ENDLESS = ["yes | tr -d '\\n' | aipass COMMAND", "aipass COMMAND < /dev/zero"];

test("every reader of standard input refuses an endless line, and names its limit", async () => {
  const t = await makeTeam();
  const readers = [
    ["email @web Subject --body-file -", 1, "4 MiB"],
    ["email @web Subject Body --attach /dev/stdin", 1, "32 MiB"],
    ["ask @web --body-file -", 1, "4 MiB"],
    ["bug @web --body-file -", 1, "4 MiB"],
    ["task add Title --body-file -", 1, "KiB"],
    ["errors report", 1, "4 MiB"],
    ["errors fingerprint", 1, "4 MiB"],
    ["mcp", 1, "10 MiB"],
    ["guard --agent api --team .", 2, "64 MiB"],
    ["hook --agent api --team .", 1, "64 MiB"],
  ];
  for (const [command, code, limit] of readers) {
    for (const line of ENDLESS.map((it) => it.replace("COMMAND", command))) {
      const result = await run("sh", ["-c", line], { cwd: t.root, env: t.env });
      expect(result, line).toMatchObject({ code, stderr: expect.stringContaining(limit) });
    }
  }
  expect(t.commits("mail")).toEqual([]);
});

test("the page stops reading an endless line, and goes on serving", async () => {
  const t = await makeTeam();
  const page = t.aipass(["monitor", "--web", "--json"], { input: "y".repeat(1 << 20) });
  const first = (stream) => new Promise((resolve) => stream.once("data", (data) => resolve(String(data))));
  const [link, warning] = await Promise.all([first(page.child.stdout), first(page.child.stderr)]);
  try {
    expect(warning).toContain("over the limit of 4 KiB");
    expect((await fetch(JSON.parse(link).url)).status).toBe(200);
  } finally {
    page.child.kill();
  }
});

test("fingerprints come for input of any length, and end when their reader does", async () => {
  const t = await makeTeam([]);
  const lines = Array.from({ length: 6000 }, (_, i) => `é${"日本".repeat(i % 400)} failed`);
  const input = `\ufeff${lines.join("\r\n")}`;
  expect(Buffer.byteLength(input)).toBeGreaterThan(4 << 20);
  expect(await t.json(["errors", "fingerprint"], { input })).toEqual(lines.map(fingerprint));
  expect(await t.json(["errors", "fingerprint"])).toEqual([]);
  const endless = await run("sh", ["-c", "yes | aipass errors fingerprint | head -n 2"], { cwd: t.root, env: t.env });
  expect(endless.stdout).toBe(`${fingerprint("y")}\n`.repeat(2));
});

test("every command that takes --body-file reads UTF-16, and every length of time is read alike", async () => {
  const t = await makeTeam();
  t.put("body.txt", Buffer.from("\ufeffGrüße\n", "utf16le"));
  const { id } = await t.json(["email", "@web", "Subject", "--body-file", "body.txt"]);
  expect((await t.json(["task", "add", "Title", "--body-file", "body.txt"])).body).toBe("Grüße\n");
  expect(await t.json(["wait", "--timeout", "1w"], { as: "web" })).toMatchObject({ id, body: "Grüße\n" });
  expect(await t.json(["search", "Subject", "--since", "1.5h"])).toHaveLength(1);
  expect((await t.aipass(["log", "--since", "2026"])).code).toBe(2);
});
