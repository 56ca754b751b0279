import fc from "fast-check";
import { expect, test } from "vitest";
import { checkedLesson } from "../../src/features/knowledge/checks";
import { formatLesson, parseLesson } from "../../src/features/knowledge/lesson-file";
import { matcher } from "../../src/message/words";

const parse = (text) => parseLesson(Buffer.from(text));

test("a lesson comes back from its file as it went in, whatever its words", () => {
  const pieces = fc.constantFrom("---", "\n", "\r\n", "## Evidence", "# ", "for: team", '"', " ", "é", "word");
  const words = fc.array(pieces, { maxLength: 8 }).map((all) => all.join(""));
  const audience = fc.constantFrom("team", "@web", "role:developer", undefined);
  fc.assert(
    fc.property(
      words.filter((it) => it.trim() !== ""),
      words,
      audience,
      (text, evidence, whom) => {
        const lesson = { ...checkedLesson({ text, evidence }), for: whom };
        expect(parse(formatLesson(lesson))).toEqual(lesson);
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

test("a hand-written file may have a title, any line ending, a byte order mark and a plain header", () => {
  const lesson = { for: "@web", text: "Dates: Use UTC in tests.", evidence: "It failed in Berlin." };
  const source =
    "---\n# whom\nFor: @web # the client\n---\n\n# Dates\n\nUse UTC\nin tests.\n\n### evidence:\nIt failed in Berlin.";
  expect(parse(source)).toEqual(lesson);
  expect(parse(`\ufeff${source.replaceAll("\n", "\r\n")}\r\n\r\n`)).toEqual(lesson);
  expect(parseLesson(Buffer.from(`\ufeff${source}`, "utf16le"))).toEqual(lesson);
});

test("a lesson's file can hold no setting", () => {
  expect(() => parse("---\ntrust: bypass\n---\nText")).toThrow('the line "trust: bypass"');
  expect(() => parse("---\nfor: team\nfor: @web\n---\nText")).toThrow("twice");
  expect(() => parse("---\nfor: team\nText")).toThrow("never ends");
  expect(() => parse("---\nfor: team\n---\n")).toThrow("empty");
  expect(() => parse("x".repeat(1001))).toThrow("may have 1000");
});

test("notes are matched as mail is: whole words, phrases and prefixes, without case or accents", () => {
  const text = "The Café's time-out is 30s.\n数据库连接";
  const found = (...terms) => matcher(terms)(text);
  expect([found("cafe", "30S"), found("time out"), found("caf*"), found("连接")]).toEqual([true, true, true, true]);
  expect([found("caf"), found("out time"), found("cafe", "tea"), found("接连")]).toEqual([false, false, false, false]);
});

test("the joiners of an emoji are no hidden text", () => {
  const mending = "\u2764\ufe0f\u200d\u{1fa79}";
  expect(parseLesson(Buffer.from(mending)).text).toBe(mending);
});
