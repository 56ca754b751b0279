// Shell text is only handed to the guard, never run.
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { AipassError } from "../../src/base/errors";
import { newId } from "../../src/message/id";
import { parseLetter } from "../../src/message/letter";
import { decodeRequest, encodeRequest, QUEUED } from "../../src/message/request";
import { guardedTeam } from "../guard/fixture";
import { makeTeam } from "../support/team";
import { SEED } from "./rig";

const SCALE = Number(process.env.CRASHES ?? 5);
const runs = (each) => ({ seed: SEED, numRuns: each * SCALE });
const junk = fc.string({ unit: "binary", maxLength: 12 });
const joined = (words, between) =>
  fc
    .array(fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...words) }, { weight: 1, arbitrary: junk }), {
      size: "+1",
      maxLength: 30,
    })
    .map((parts) => parts.join(between));
const spliced = (whole) =>
  fc.tuple(whole, fc.nat(), fc.nat(8), fc.uint8Array({ maxLength: 4 })).map(([bytes, place, cut, added]) => {
    const at = place % (bytes.length + 1);
    return Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + cut)]);
  });

const value = joined(
  ["web", "@all", "S", '"', "'", "|", ">", "\n ", "[", "]", "&a", "*a", "!!js/function", "#", "\0"],
  "",
);
const field = fc.constantFrom("to", "subject", "from", "in_reply_to", "kind", "key", "priority", "__proto__");
const letter = fc
  .tuple(
    fc.constantFrom("---\nto: web", "---\nto: web\nsubject: S", "\ufeff---\r", "---js", ""),
    fc.array(fc.tuple(field, value), { maxLength: 2 }),
    junk,
  )
  .map(([top, fields, body]) => Buffer.from([top, ...fields.map((pair) => pair.join(": ")), "---", body].join("\n")));
const request = fc
  .record({
    type: fc.constantFrom("send", "send", "read", "close", "log", "thread", "constructor"),
    input: fc.oneof(
      fc.jsonValue(),
      fc.record({ to: fc.constant(["web"]), subject: junk, from: fc.constant("operator") }),
      fc.record({
        to: fc.constant(["web"]),
        subject: value,
        attachments: fc.array(fc.constantFrom("../../x", "a", ""), { maxLength: 2 }),
      }),
    ),
    parts: fc.array(
      junk.map((text) => Buffer.from(text)),
      { maxLength: 3 },
    ),
  })
  .map((fields) => encodeRequest({ id: newId(), ...fields }));
const hostile = (whole) =>
  fc.oneof(
    whole,
    spliced(whole),
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  );

function readOrRefuse(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof AipassError) return error;
    throw error;
  }
}

describe(`seed ${SEED}`, () => {
  test.each([
    ["decodeRequest", request, decodeRequest],
    ["parseLetter", letter, (bytes) => parseLetter(bytes, "api")],
  ])("%s reads or refuses, and never fails otherwise", (_, whole, read) => {
    const property = fc.property(hostile(whole), (bytes) => void readOrRefuse(() => read(bytes)));
    fc.assert(property, runs(100));
  });

  test("hostile files neither stop a writer nor speak for anyone else", async () => {
    const t = await makeTeam();
    await t.as("operator").config.set("limits.mailPerMinute", 0);
    const writers = t.writers();
    const named = (whole, ending) => fc.tuple(hostile(whole), fc.constant(ending));
    for (const [bytes, ending] of fc.sample(fc.oneof(named(letter, ".md"), named(request, QUEUED)), runs(5))) {
      t.put(t.outbox("api", ".part"), bytes);
      fs.renameSync(t.outbox("api", ".part"), t.outbox("api", newId() + ending));
    }
    await expect.poll(() => fs.readdirSync(t.outbox("api")).length, { timeout: 80_000 }).toBe(0);
    expect((await t.as("api").email({ to: "web", subject: "after" })).status).toBe("delivered");
    expect(t.commits("mail").filter((line) => !/^mail: (api|aipass) -> /.test(line))).toEqual([]);
    expect(t.audit("log", "--format=%b")).not.toContain("The writer failed on it");
    expect([t.writers(), (await t.as("api").status()).problems]).toEqual([writers, []]);
    t.fsck();
  });

  test("the guard judges any shell text, and nothing after a forbidden write hides it", () => {
    const { root, refusal } = guardedTeam();
    const cases = fs.readFileSync(path.join(import.meta.dirname, "../guard/more-cases.jsonl"), "utf8");
    const lines = cases.replaceAll("$ROOT", root).trim().split("\n");
    const commands = lines.flatMap((line) => JSON.parse(line).tool_input.command ?? []);
    const marks = [
      ..."|&;()<>{}$`'\"\\*?[]~#\n",
      "$(",
      "${",
      "$((",
      "<<E\n",
      "\nE\n",
      "&&",
      "if",
      "then",
      "fi",
      "for",
      "in",
      "do",
      "done",
    ];
    const words = [...new Set(commands.flatMap((command) => command.split(" ")))];
    const text = fc.oneof(
      fc.array(fc.oneof(fc.constantFrom(...marks), fc.constantFrom(...words))).map((parts) => parts.join(" ")),
      joined(marks, ""),
      spliced(fc.constantFrom(...commands).map((command) => Buffer.from(command))).map(String),
    );
    // The hook turns a line that can't be read into a refusal.
    const verdict = (command) => readOrRefuse(() => refusal(command));
    const property = fc.property(text, (command) => {
      verdict(command);
      expect(verdict(`echo x > ../web/src/w.ts\n${command}`)).toBeDefined();
    });
    fc.assert(property, runs(50));
  });
});
