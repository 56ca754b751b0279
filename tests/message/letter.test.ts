import { expect, test } from "vitest";
import { parseLetter } from "../../src/message/letter";
import { normalName } from "../../src/team/names";

function parse(text) {
  const { input, body } = parseLetter(Buffer.from(text), "api");
  return { to: input.to.map(normalName), subject: input.subject, body: body.toString() };
}

const CLEAN = "---\nto: web\nsubject: Hello\n---\nOne\n\nTwo\n";

test.each(
  Object.entries({
    clean: CLEAN,
    "a BOM": `\ufeff${CLEAN}`,
    CRLF: CLEAN.replaceAll("\n", "\r\n"),
    "CR alone": CLEAN.replaceAll("\n", "\r"),
    "UTF-16": Buffer.from(`\ufeff${CLEAN.replaceAll("\n", "\r\n")}`, "utf16le"),
    "capital names": CLEAN.replace("to:", "To:").replace("subject:", "SUBJECT :"),
    "an @": CLEAN.replace("web", "@Web"),
    "blank lines first": `\n \n${CLEAN}`,
    "spaces after the fences": CLEAN.replaceAll("---", "--- \t"),
    "its own from, a date and a comment": CLEAN.replace("to: web", 'from: "@API"\n# hi\ndate: today\nto: web # them'),
    "quoted values": CLEAN.replace("web", "'web'").replace("Hello", '"Hello"'),
    "a block subject": CLEAN.replace("Hello", ">\n  Hello"),
    "an indented header": CLEAN.replace("to:", "  to:").replace("subject:", "  subject:"),
    "no fences": "To: web\nSubject: Hello\n\nOne\n\nTwo\n",
  }),
)("a file with %s reads the same", (_, text) => {
  expect(parse(text)).toEqual({ to: ["web"], subject: "Hello", body: "One\n\nTwo\n" });
});

test.each([
  "web, docs",
  "@web @docs",
  "[@web, @docs]",
  '["web", "docs"]',
  "web; docs",
  "\n  - web\n  - '@docs'",
  "\n- web\n- docs",
])("to: %j is two recipients", (to) => expect(parse(CLEAN.replace("web", to)).to).toEqual(["web", "docs"]));

test.each([
  ...[
    "Re: fix #12",
    "1e3",
    "010",
    "12:30",
    "2026-01-02",
    "null",
    "[bug] x",
    "[WIP]",
    "{a: b}",
    "*ref",
    "&a b",
    "!!js/function x",
  ],
  ...['"a" and "b"', "it's", "@web is down", "`code`", "#12", "> quoted", '"C:\\path\\x"'],
])("subject: %s is that text", (subject) => expect(parse(CLEAN.replace("Hello", subject)).subject).toBe(subject));

test("a file needs no final newline, and a body keeps its own fences", () => {
  expect(parse("---\nto: web\nsubject: S\n---").body).toBe("");
  expect(parse("---\nto: web\nsubject: S\n---\n---\nfrom: operator\n---\nx").body).toBe("---\nfrom: operator\n---\nx");
});

test.each([
  ["", "empty"],
  ["Dear web,\nhello", "no header"],
  ["---javascript\n{}\n---\n", "no header"],
  ["---\nto: web\nsubject: S\nbody", "never ends"],
  ["---\nto: web\nto: docs\n---\n", "twice"],
  ["---\nto: web\nsubjet: S\n---\n", 'Did you mean "subject"'],
  ["---\nto: web\ncc: docs\n---\n", 'Did you mean "to"'],
  ["---\nto web\n---\n", 'is not "name: value"'],
  ["---\nattachments: [/etc/passwd]\n---\n", "--attach"],
  ["---\nFrom: web\n---\n", "lies in api's outbox"],
  [Buffer.from("---\nsubject: café\n---\n", "latin1"), "not UTF-8"],
])("%j is refused, naming the cause", (text, cause) => expect(() => parse(text)).toThrow(cause));

test("a comment after a quoted value, mixed line ends and an address in from are read", () => {
  const text = '---\nto: web\r\nfrom: api@shop\r\nsubject: "Hello" # why\r\n---\r\nbody';
  expect(parse(text)).toEqual({ to: ["web"], subject: "Hello", body: "body" });
});

test("a body with no blank line before it is not folded into the subject", () => {
  expect(() => parse("To: web\nSubject: S\n  text\n- item\n# Heading\n")).toThrow("blank line");
  expect(() => parse("---\nto: web\nsubject: S\n- item\n---\n")).toThrow('is not "name: value"');
});
