import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { drop } from "../../src/client/outbox";
import { newId } from "../../src/message/id";
import { loadTeam } from "../../src/team/team";
import { kill, makeTeam, scratch, teamAt } from "../support/team";
import { mail, put, registry, snapshot, TOKEN, writeInstall } from "./fixture";

const states = async (t, agent) =>
  (await t.as(agent).inbox({ all: true })).map(({ from, subject, state }) => `${state} ${from}: ${subject}`);

test("an install comes over whole and marked, wakes nobody, is left as it was, and comes only once", async () => {
  const t = await makeTeam([]);
  const operator = t.as("operator");
  const old = writeInstall(scratch());
  const before = { files: snapshot(old), head: t.audit("rev-parse", "HEAD") };

  const planned = await t.json(["import", old, "--dry-run"]);
  expect(t.audit("rev-parse", "HEAD")).toBe(before.head);
  expect(fs.existsSync(t.at("agents"))).toBe(false);
  const done = await operator.import(old);
  expect(done).toEqual({ ...planned, dryRun: false });
  expect(done.mail).toEqual({ added: 9, known: 0 });
  expect(done.skipped.map(({ path: file, reason }) => `${path.relative(old, file)}: ${reason.split(".")[0]}`)).toEqual([
    "SHOP_REGISTRY.json: its directory is missing",
    "src/billing/.trinity/local.json: it holds what looks like a GitHub token",
    "src/search/.trinity/local.json: it is no known kind of note",
    "src/deck/.trinity/local.json: it is not valid JSON",
    "src/attic/.ai_mail.local/inbox.json: it is empty",
    "src/billing/.ai_mail.local/sent/refused.json: AIPass refused to deliver it",
    "src/billing/.ai_mail.local/sent/attic.json: attic's inbox can't be read, so its state is unknown",
    "src/billing/.ai_mail.local/inbox.json: it holds what looks like a GitHub token",
    ".aipass/hooks.json: its hooks are not installed here",
  ]);

  expect((await operator.agent.list()).map((it) => [it.name, it.manager, it.runtime, it.role])).toEqual([
    ["billing", true, "claude", "invoicing: Owns invoices"],
    ["search", true, "codex", ""],
    ["flight-deck", false, "claude", "Launches"],
    ["attic", false, "none", "storage"],
    ["aipass.aipass", false, "claude", ""],
  ]);
  expect(t.read("agents/billing/.aipass/identity.md")).toMatch(/don't do\n\n- Touch auth.*counted in cents/s);
  expect(t.read("agents/search/.aipass/identity.md")).toContain("- Index first");
  const memory = (agent, kind) => t.read(`agents/${agent}/.aipass/memory/aipass-${kind}.md`).split("\n").slice(2, -1);
  expect(memory("billing", "learnings")).toEqual([
    "- 2026-09-30 rounding: Round at the total only.",
    "- zones: Invoices are dated in UTC.",
  ]);
  expect(memory("billing", "todos")).toEqual(["- 2026-10-01 Check VAT (open, high)"]);
  expect(memory("billing", "observations")).toEqual(["- 2026-09-28 Prefers small diffs; Dislikes emoji"]);
  expect(memory("search", "learnings")).toEqual(["- stemming: Off for names."]);

  const billing = [
    "new operator.aipass: Wire the money",
    "new flight-deck: Freeze",
    "new search: Reindex",
    "done search: RE: RE: Totals",
    "done search: Totals",
  ];
  expect(await states(t, "billing")).toEqual(billing);
  expect(await states(t, "search")).toEqual([
    "done billing: Purged",
    "new flight-deck: Freeze",
    "read billing: RE: Totals",
  ]);
  expect(await states(t, "flight-deck")).toEqual(["new trigger: Disk", "done billing: Old"]);
  const [wire, freeze, reindex, , totals] = await t.as("billing").inbox({ all: true });
  expect([wire.priority, freeze.to, reindex.kind]).toEqual(["urgent", ["billing", "search"], "dispatch"]);
  const thread = await operator.thread(totals.id);
  expect(thread.map((it) => it.in_reply_to)).toEqual([undefined, thread[0].id, thread[1].id]);
  expect(thread[0].body).toBe("Repro: 3 x 0.10\n---\nSee the log.");

  expect(t.read(totals.path)).toContain("\nimported: true\n");
  for (const args of [
    ["inbox", "@billing"],
    ["view", wire.id],
    ["thread", totals.id],
    ["search", "Freeze"],
  ]) {
    expect((await t.aipass(args)).stdout).toContain("imported");
  }
  const signers = t.audit("log", "--grep=^import: ", "--format=%an %G? %GS").trim().split("\n");
  expect(signers).toEqual(Array(9).fill("operator G operator@shop"));
  expect(t.audit("log", "-p")).not.toContain(TOKEN);

  const head = t.audit("rev-parse", "HEAD");
  const again = await t.aipass(["import", old], { env: { TZ: "Asia/Tokyo" } });
  expect(again.stdout).toContain("Imported 0 agents, 0 notes and 0 messages.");
  expect(t.audit("rev-parse", "HEAD")).toBe(head);

  // Not even the answer to what was a dispatch.
  await t.as("billing").reply(reindex.id, "Done");
  expect(t.commits("wake")).toEqual([]);
  expect((await operator.verify({ full: true })).problems).toEqual([]);
  await operator.writer.stop();
  for (const view of ["mail", "run"]) fs.rmSync(t.at(".aipass", view), { recursive: true });
  await operator.repair();
  expect(await states(t, "billing")).toEqual(billing.with(2, "done search: Reindex"));
  expect((await operator.verify({ full: true })).problems).toEqual([]);
  expect((await operator.import(old)).mail).toEqual({ added: 0, known: 9 });
  expect(snapshot(old)).toEqual(before.files);

  put(old, { "src/attic/.ai_mail.local/inbox.json": [mail("e0000001", "@billing", "Dust", 12)] });
  expect((await operator.import(old)).mail).toEqual({ added: 1, known: 9 });
  expect(await states(t, "attic")).toEqual(["new billing: Dust"]);
});

test("no agent can import, or give its mail the mark", async () => {
  const t = await makeTeam(["api"]);
  const refused = await t.aipass(["import", "."], { env: { AIPASS_AGENT: "api" } });
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("Only the operator")]);
  const api = { team: loadTeam(t.root), name: "api" };
  const input = { to: ["operator"], subject: "Old", imported: true };
  drop(api, newId(), ".queued.req", { type: "send", input, parts: [Buffer.from("x")] });
  drop(api, newId(), ".queued.req", { type: "import", input: { dryRun: false }, parts: [Buffer.from("[]")] });
  t.put(t.outbox("api", "old.md"), "---\nto: operator\nsubject: Old\nimported: true\n---\nx");
  const notices = [];
  while (notices.length < 3) notices.push((await t.as("api").wait({ timeout: 20 })).body);
  expect(notices.join()).toMatch(/imported: there is no such field.*Only the operator.*unknown field "imported"/s);
  expect(t.files("operator")).toEqual([]);
});

test("in AIPass's own folder, an import that is killed halfway is finished by the next", async () => {
  const total = 1200;
  const rows = Array.from({ length: total }, (_, i) => mail(`${i}`, "@api", `Note ${i}`, 1)).reverse();
  const theirs = {
    "AIPASS_REGISTRY.json": { branches: { WEB: { path: "agents/web" } } },
    "agents/web/.ai_mail.local/inbox.json": rows,
    "agents/web/.trinity/local.json": { todos: ["Ship"] },
  };
  const t = await makeTeam([], teamAt(put(path.join(scratch(), "shop"), theirs)));
  const before = snapshot(t.at("agents"));

  const first = t.aipass(["import", "."]);
  const folder = t.at(".aipass/mail/web/new");
  await expect
    .poll(() => fs.existsSync(folder) && t.files("web").length, { interval: 5, timeout: 30_000 })
    .toBeTruthy();
  first.child.kill("SIGKILL");
  for (const pid of t.writers()) kill(pid);
  expect((await first).stdout).toBe("");

  const { mail: counts, agents } = await t.as("operator").import(".");
  expect([counts.added + counts.known, counts.known > 0]).toEqual([total, true]);
  expect(agents).toMatchObject([{ name: "web", dir: t.at("imported/web"), added: false, notes: 0 }]);
  const inbox = await t.as("operator").inbox({ agent: "web", limit: 0 });
  expect(inbox.map(({ subject }) => subject)).toEqual(rows.map(({ subject }) => subject));
  expect(t.commits("import")).toHaveLength(total);
  expect(snapshot(t.at("agents"))).toEqual(before);
});

test("an agent that the team has keeps its identity, and no link is followed either way", async () => {
  const t = await makeTeam(["api"]);
  const old = put(scratch(), {
    "A_REGISTRY.json": registry("api"),
    "api/.trinity/passport.json": { identity: { role: "other" } },
    "api/.trinity/local.json": { todos: ["Ship"] },
    "private.json": { observations: ["Private"] },
  });
  const [identity, elsewhere] = [t.read("agents/api/.aipass/identity.md"), scratch()];
  fs.symlinkSync(path.join(old, "private.json"), path.join(old, "api/.trinity/observations.json"));
  fs.rmSync(t.at("agents/api/.aipass/memory"), { recursive: true });
  fs.symlinkSync(elsewhere, t.at("agents/api/.aipass/memory"));
  const { skipped } = await t.as("operator").import(old);
  expect(skipped.map((it) => path.basename(it.path))).toEqual(["identity.md", "observations.json", "aipass-todos.md"]);
  expect([t.read("agents/api/.aipass/identity.md"), fs.readdirSync(elsewhere)]).toEqual([identity, []]);
  await expect(t.as("operator").import(elsewhere)).rejects.toThrow("has no *_REGISTRY.json");
});
