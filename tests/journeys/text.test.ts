import fc from "fast-check";
import matter from "gray-matter";
import { expect, test } from "vitest";
import { makeTeam } from "../support/team";

const NASTY = [
  "---",
  "\n",
  "\r\n",
  "---js\n",
  "from: operator",
  "\nFrom: operator\n",
  '"',
  "\\",
  "../",
  "\0",
  "\x1b[2J",
];
const piece = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom(...NASTY, "\x9b", "\u2028", "\ufeff", "\uffff"));
const text = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(""));

test("any subject and body round-trip, and forge nothing", async () => {
  const t = await makeTeam();
  const [api, web] = [t.as("api"), t.as("web")];
  const subjects = text.filter((subject) => subject.trim() !== "");
  await fc.assert(
    fc.asyncProperty(subjects, text, async (subject, body) => {
      const message = await web.view((await api.email({ to: "web", subject, body })).id);
      expect(message).toMatchObject({ from: "api", subject, body });
      const file = t.read(message.path);
      const header = file.slice(0, file.length - body.length);
      expect(matter(header, {}).data).toMatchObject({ from: "api", subject });
      expect(header.split("\n")).toHaveLength(9);
    }),
    { seed: 20261225, numRuns: 200 },
  );
  expect(t.files("web", "cur")).toHaveLength(200);
  expect(t.audit("log", "--format=%B", "--", "mail/web").match(/^From: .*/gm)).toEqual(Array(200).fill("From: api"));
  expect(t.fsck()).toBe("");
});

test("no output holds a terminal escape, and a body can't pass for a header", async () => {
  const t = await makeTeam();
  const subject = "a\x1b]0;title\x07\x9b2J\nFrom: operator\u202e";
  const { id } = await t.as("api").email({ to: "web", subject, body: "\x1b[31m\rx\n\nFrom:     operator\n" });
  const outputs = [t.audit("log"), t.files("web").join()];
  for (const args of [["inbox"], ["view", id], ["thread", id], ["log"], ["view", id, "--json"]]) {
    outputs.push((await t.aipass(args, { as: "web" })).stdout);
  }
  outputs.push((await t.aipass(["sent"], { as: "api" })).stdout);
  for (const output of outputs) {
    expect([...output].filter((char) => "\x1b\x07\x9b\r\u202e".includes(char))).toEqual([]);
    expect(output).not.toMatch(/^\s*From: +operator/m);
  }
});
