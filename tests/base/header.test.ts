import { expect, test } from "vitest";
import { skillDescription } from "../../src/team/skills";

test.each(["\n", "\r\n", "\r"])("a header's field is read with the line end %j", (end) => {
  const text = ["---", "name: fuzz", "description: >", "  Finds", "  crashes", "---", "description: no"].join(end);
  expect(skillDescription(Buffer.from(text))).toBe("Finds crashes");
});

test.each([
  ["Finds crashes # see the wiki", "Finds crashes"],
  ['"Finds #1 crashes" # quoted', "Finds #1 crashes"],
  ['\n  "On the next line"', "On the next line"],
  ["'it's ok' #c", "it's ok"],
  ["a\nfoo.bar:\n  k: v", "a"],
  ["'It''s fast'", "It's fast"],
  ["Use when: C# crashes", "Use when: C# crashes"],
  ["> # folded\n  Finds\n  crashes", "Finds crashes"],
])("a skill's description %j is %j", (raw, expected) => {
  const text = `---\nallowed-tools:\n- Read\ndescription: ${raw}\nmetadata:\n  description: inner\n---\nBody`;
  expect(skillDescription(Buffer.from(text))).toBe(expected);
});
