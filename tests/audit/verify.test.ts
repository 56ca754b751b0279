import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { FileTable } from "../../src/verbs/audit/verify-table";
import { AIPASS, makeTeam, run, sleep } from "../support/team";
import { kindsOf, verdictOf } from "./verify-support";

test("verify names each planted, changed, missing and misplaced file, and starts nothing", async () => {
  const t = await makeTeam();
  t.put("log.txt", "attached");
  const ids = [];
  for (const subject of ["a", "b", "c", "d"])
    ids.push((await t.json(["email", "@web", subject, "--attach", "log.txt"])).id);
  await t.as("web").view(ids[3]);
  await t.json(["writer", "stop"]);
  await sleep(60);
  const commits = Number(t.audit("rev-list", "--count", "HEAD"));
  expect(await t.json(["verify"])).toMatchObject({ ok: true, problems: [], checked: { commits, files: 8 } });
  expect((await t.json(["verify"])).checked).toEqual({ commits: 0, files: 0 });
  expect((await t.json(["verify", "--full"])).checked).toEqual({ commits, files: 8 });

  const [a, b, c] = t.files("web");
  const at = (file) => t.at(".aipass/mail/web", file);
  for (const file of [`new/${a}`, `files/${ids[0]}/log.txt`]) {
    fs.chmodSync(at(file), 0o644);
    fs.writeFileSync(at(file), fs.readFileSync(at(file)).fill("x", 0, 1));
  }
  fs.rmSync(at(`new/${b}`));
  fs.rmSync(at(`files/${ids[1]}`), { recursive: true });
  fs.renameSync(at(`new/${c}`), at(`done/${c}`));
  t.put(at(`new/${ids[3]}--operator--other.md`), "forged");
  const expected = [
    `changed files/${ids[0]}/log.txt`,
    `changed new/${a}`,
    `misplaced done/${c}`,
    `missing files/${ids[1]}/log.txt`,
    `missing new/${b}`,
    `planted new/${ids[3]}--operator--other.md`,
  ];
  // Twice, since the checkpoint must not pass a problem.
  for (const _ of [1, 2]) {
    const { problems } = await verdictOf(t);
    expect(problems.map((it) => `${it.kind} ${path.relative(at(""), it.path)}`).sort()).toEqual(expected);
  }
  expect(t.writers()).toEqual([]);
});

test("held mail is in no maildir until approved, and a removed agent keeps its own", async () => {
  const t = await makeTeam();
  await t.json(["agent", "add", "root", "--trust", "bypass", "--runtime", "none"]);
  t.put("agents/api/log.txt", "attached");
  const sent = await t.json(["email", "@root", "@web", "S", "--attach", "log.txt"], { as: "api" });
  expect([t.files("root").length, await kindsOf(t)]).toEqual([0, []]);
  await t.json(["approve", sent.id]);
  await t.json(["agent", "remove", "web"]);
  expect([t.files("root").length, t.files("web").length, await kindsOf(t)]).toEqual([1, 1, []]);
});

test("a busy writer causes no false alarm", async () => {
  const t = await makeTeam();
  await t.json(["config", "set", "limits.mailPerMinute", "0"]);
  let busy = true;
  const traffic = [1, 2, 3].map(async (lane) => {
    for (let n = 0; busy; n++) {
      const { id } = await t.as("api").email({ to: "web", subject: `${lane} ${n}` });
      await t.as("web").view(id);
      await t.as("web").close(id);
    }
  });
  const verdicts = [];
  for (const flags of [[], ["--full"], [], []]) verdicts.push(await verdictOf(t, ...flags));
  busy = false;
  await Promise.all(traffic);
  expect(verdicts.flatMap(({ problems }) => problems)).toEqual([]);
});

test("--full finds a damaged object", async () => {
  const t = await makeTeam();
  await t.json(["email", "@web", "S"]);
  await t.json(["writer", "stop"]);
  await t.json(["verify"]);
  const blob = t.audit("hash-object", t.at(".aipass/mail/web/new", t.files("web")[0])).trim();
  const folder = t.at(".aipass/audit/.git/objects/pack");
  for (const name of fs.readdirSync(folder).filter((it) => it.endsWith(".pack"))) {
    const pack = path.join(folder, name);
    const row = t
      .audit("verify-pack", "-v", pack)
      .split("\n")
      .find((line) => line.startsWith(blob));
    const offset = Number(row?.split(/ +/)[4]);
    if (row) fs.writeFileSync(pack, fs.readFileSync(pack).fill(0, offset + 8, offset + 16));
  }
  expect((await verdictOf(t, "--full")).problems).toMatchObject([
    { kind: "object", message: expect.stringContaining(blob) },
  ]);
  expect(await kindsOf(t)).toEqual(["object"]);
});

test.runIf(process.platform === "linux")("the progress bar is only for a terminal", async () => {
  const t = await makeTeam([]);
  const shown = await run("script", ["-qec", `node ${AIPASS} verify`, "/dev/null"], { cwd: t.root, env: t.env });
  expect(shown.stdout).toMatch(/\[#* *\] 1 of \d+ commits/);
  expect(await t.aipass(["verify", "--full"])).toMatchObject({ code: 0, stderr: "" });
});

test("the table of files keeps every row as it grows, and when it is reloaded", () => {
  const table = new FileTable();
  const numbers = Array.from({ length: 9000 }, (_, n) => n);
  for (const n of numbers) table.add(`web/${n}`).inode = n;
  const reloaded = new FileTable(table.pages, table.count);
  expect(numbers.map((n) => reloaded.get(`web/${n}`)?.inode)).toEqual(numbers);
  expect(reloaded.get("api/1")).toBeUndefined();
});
