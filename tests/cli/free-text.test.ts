import { expect, test } from "vitest";
import { cli, examplesOf } from "../../scripts/reference.mjs";
import { checkFreeText } from "../../src/cli/free-text";
import { makeTeam, run } from "../support/team";

const wordsOf = (line) => line.match(/"[^"]*"|'[^']*'|\S+/g).map((word) => word.replace(/^(["'])(.*)\1$/, "$2"));
const walk = (command) => [command, ...command.commands.flatMap(walk)];

function isRefused(line) {
  const program = cli().buildProgram();
  for (const command of walk(program)) command.configureOutput({ writeErr: () => {} });
  try {
    checkFreeText(program, wordsOf(line));
    return false;
  } catch (error) {
    return error.code === "commander.error";
  }
}

const TAKE_TEXT = [
  ...["email @web S", "dispatch @web @api S", "ask @web", "reply ID", "bug ../web/a.ts", "brief @web", "pushback ID"],
  ...["task add T", "task assign t1 @web", "task review t1", "task review t1 @web", "task approve t1 abc1234"],
  ...["release", "block", "unblock", "comment", "done", "cancel", "reject"].map((step) => `task ${step} t1`),
  ...["accept", "reject", "retire"].map((step) => `lesson ${step} ID`),
  ...["remember", "lesson propose", "role propose", "role reject ID", "reject ID", "search"],
];

test("every command that takes text refuses a flag inside it, and takes one after it", () => {
  const inside = ["use --json here", "try the -h flag", "try -h", "see --help first", "a -V b", "a --version b"];
  expect(TAKE_TEXT.flatMap((start) => inside.map((text) => `${start} ${text}`)).filter((it) => !isRefused(it))).toEqual(
    [],
  );
  const plain = ["two words --json", '"use --json here" --json', "--json -- use -h -- here", "a - b -1 -la"];
  expect(TAKE_TEXT.flatMap((start) => plain.map((text) => `${start} ${text}`)).filter(isRefused)).toEqual([]);
});

test.each([
  'email @web "Subject" "--key=abc is ignored"',
  'email @web "--json" "the body"',
  'email @web "--key=abc" "the body"',
  'email @web "--attach=x is ignored" "the body"',
  "email @web --json is broken",
  "email @web usage pass --priority high to it",
  'email @web "Subject" "-h"',
  "email @web usage try --help",
  "reply ID --all of them fail",
  "reply ID run npm test -- --watch",
  "remember --json is broken",
  "bug @web Title --done it works",
])("refused: %s", (line) => {
  expect(isRefused(line)).toBe(true);
});

test("the examples pass, and so do flags that can't be text", () => {
  const lines = [
    ...walk(cli().buildProgram()).flatMap((it) => examplesOf(it).map((line) => line.slice("aipass ".length))),
    "email --priority high @web Subject some words",
    'email @web --priority high "Subject" "The body"',
    'email @web "Subject" --key=k1 "The body"',
    'email @web --body-file - "The subject"',
    'reply ID --keep-open "On it"',
    'task add --owner @dev "Title"',
    'task release t1 "--reason=two words"',
    "search --from @web timeout refused",
    "search timeout -- --json",
    "email @web --help",
    "task add -h",
  ];
  expect(lines.length).toBeGreaterThan(100);
  expect(lines.filter(isRefused)).toEqual([]);
});

test("text is sent as typed, or the command exits 2 and gives a way that works", async () => {
  const t = await makeTeam();
  const drone = (...args) => run("drone", ["@ai_mail", ...args], { cwd: t.root, env: t.env });
  for (const text of [
    ["--key=abc is ignored", "the body"],
    ["usage", "try", "the", "-h", "flag"],
    ["--version", "prints nothing"],
  ]) {
    for (const result of [await t.aipass(["email", "@web", ...text]), await drone("email", "@web", ...text)])
      expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("then --, then the text") });
    const { id } = JSON.parse((await t.aipass(["email", "@web", "--json", "--", ...text])).stdout);
    expect(await t.as("web").view(id)).toMatchObject({ subject: text[0], body: text.slice(1).join(" ") });
  }
  expect(t.commits("mail")).toHaveLength(3);
  const added = await t.aipass(["task", "add", "--json", "--", "--json", "-h", "--", "x"]);
  expect(JSON.parse(added.stdout)).toMatchObject({ title: "--json", body: "-h -- x" });
  expect(await t.aipass(["email", "@nobody", "--", "--json"])).toMatchObject({ code: 1, stdout: "" });
});
