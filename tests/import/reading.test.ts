import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { withoutBoilerplate } from "../../src/verbs/import/mailbox";
import { readInstall } from "../../src/verbs/import/registry";
import { Source } from "../../src/verbs/import/source";
import { readMail } from "../../src/verbs/import/threads";
import { scratch } from "../support/team";
import { mail, put, registry, TOKEN } from "./fixture";

function read(files, root = scratch()) {
  const source = new Source();
  const install = readInstall(
    source,
    put(root, { "A_REGISTRY.json": registry("a", "b"), "a/x": "", "b/x": "", ...files }),
  );
  return { ...install, mail: readMail(source, install, install.branches), skipped: source.skipped };
}
const inbox = (agent, ...rows) => ({ [`${agent}/.ai_mail.local/inbox.json`]: { messages: rows } });
const sent = (agent, row) => ({ [`${agent}/.ai_mail.local/sent/${row.id}.json`]: row });
const origins = (files) => read(files).mail.flatMap(({ copies }) => copies.b.origins);

test.each([
  ["DISPATCH TASK\nDo it\n---\nText", true, "Text"],
  ["DISPATCH TASK\r\n---\r\n\r\nText\r\n---\r\nTASK CHECKLIST\r\n---\r\n", true, "Text"],
  ["The DISPATCH TASK block is long\n---\nText", false, "The DISPATCH TASK block is long\n---\nText"],
  ["DISPATCH TASK, with no end\n", true, "DISPATCH TASK, with no end\n"],
  ["Text\n---\nA table\n---\n", true, "Text\n---\nA table\n---\n"],
  ["---\nTASK CHECKLIST\n---\nis what I see", true, "---\nTASK CHECKLIST\n---\nis what I see"],
  ["", true, ""],
])("of the body %j, only AIPass's own wrapping goes", (body, mayBeDispatch, kept) => {
  expect(withoutBoilerplate(body, mayBeDispatch)).toBe(kept);
});

test("a message is known again when AIPass has rewritten it, or dropped its copy or its record", () => {
  const copy = mail("1", "@a", "Alert", 1, { sent_id: "s", upsert_key: "k" });
  const record = sent("a", mail("s", "@a", "Alert", 1, { to: "@b" }));
  const [ofCopy, ofRecord] = origins({ ...inbox("b", copy), ...record });
  expect(origins(record)).toEqual([ofRecord]);
  expect(origins(inbox("b", { ...copy, ...mail("1", "@a", "Alert x2", 5), sent_id: "t" }))).toContain(ofCopy);
});

test("messages that share an id, a text or neither stay apart", () => {
  const rows = [
    mail("1", "@a", "Same", 1),
    mail("1", "@a", "Other", 2),
    mail("2", "@a", "Same", 1),
    mail("", "@a", "No id", 1),
  ];
  const all = origins({ ...inbox("b", ...rows), ...sent("a", mail("s", "@a", "Same", 1, { to: "@b" })) });
  expect([all.length, new Set(all).size]).toEqual([5, 5]);
});

test("an answer follows what it answers, across a wrong clock, a skipped message and a cycle", () => {
  const { mail: all } = read({
    ...inbox(
      "b",
      mail("1", "@a", "First", 9),
      mail("3", "@a", "Third", 1, { in_reply_to: "2" }),
      mail("x", "@a", "X", 20, { in_reply_to: "y" }),
    ),
    ...inbox("a", mail("2", "@b", TOKEN, 5, { in_reply_to: "1" }), mail("y", "@b", "Y", 21, { in_reply_to: "x" })),
  });
  expect(all.map(({ subject }) => subject)).toEqual(["First", "Third", "Y", "X"]);
  expect(all[1].answers).toEqual(all[0].copies.b.origins);
});

test("odd rows are mended or listed, and cost no other message", () => {
  const { mail: all, skipped } = read(
    inbox(
      "b",
      mail("1", "@aipass", "x".repeat(20_000), 1, { message: "\ud800", kind: "bug" }),
      mail("2", null, "", 2, { message: ["One", "Two"], timestamp: "2026-10-02T08:00:00.123456+02:00" }),
      mail("3", "@a", "Big", 3, { message: "x".repeat(5 << 20) }),
      null,
    ),
  );
  expect(all.map(({ from, subject, body, kind }) => [from, subject.length, body.slice(-3), kind])).toEqual([
    ["aipass.aipass", 1000, "\n\n\ufffd", undefined],
    ["unknown.aipass", "(no subject)".length, "Two", undefined],
  ]);
  expect(all.map(({ date }) => date)).toEqual([new Date(2026, 9, 1, 14, 1).toISOString(), "2026-10-02T06:00:00.123Z"]);
  expect(skipped.map(({ item }) => item)).toEqual(["entry 4", "message 3"]);
});

test("a copy of an install is read, not the original that its paths name; an outside agent is read where it is", () => {
  const [original, outside, copy] = [scratch(), scratch(), scratch()];
  const branches = [
    { name: "a", path: path.join(original, "a") },
    { name: "b", path: path.join(outside, "b") },
    { name: "A", path: "twin" },
  ];
  const files = { "A_REGISTRY.json": { branches }, ...inbox("a"), ...inbox("b"), "twin/x": "" };
  put(original, files);
  fs.mkdirSync(path.join(outside, "b"));
  const found = read(files, copy);
  expect(found.branches.map(({ dir }) => dir)).toEqual([path.join(copy, "a"), path.join(outside, "b")]);
  expect(found.skipped.map(({ reason }) => reason)).toEqual(["a already has its name"]);
});

test("a day that doesn't exist is reported, and not moved to the next month", () => {
  const found = read(inbox("b", mail("1", "@a", "When", 1, { timestamp: "2025-02-31 10:00:00" })));
  expect(found.skipped.map(({ item }) => item)).toEqual(["the date of 1"]);
  expect(found.mail.map(({ date }) => date.startsWith("2025-"))).toEqual([false]);
});

test("a date that could be read two ways is not guessed, and a broken file's line is named", () => {
  const row = mail("1", "@a", "When", 1, { timestamp: "01/02/2026 10:00" });
  const found = read({
    ...inbox("b", row),
    "b/.ai_mail.local/deleted.json": [{ ...row, timestamp: "2026-02-01T10:00:00Z" }],
    "a/.ai_mail.local/inbox.json": '{\n"messages": [],\n}',
  });
  expect(found.mail.map(({ copies }) => copies.b.state)).toEqual(["done"]);
  expect(found.skipped.map(({ item, reason }) => item ?? reason)).toEqual([
    "it is not valid JSON at line 3",
    "the date of 1",
  ]);
});
