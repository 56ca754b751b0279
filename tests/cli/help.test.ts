import { expect, test } from "vitest";
import { cli, examplesOf } from "../../scripts/reference.mjs";
import { AIPASS, makeTeam, run } from "../support/team";

const walk = (command) => [command, ...command.commands.flatMap(walk)];

test("every command has --json and an example", () => {
  const commands = walk(cli().buildProgram());
  expect(commands.length).toBeGreaterThan(20);
  for (const command of commands) {
    expect(examplesOf(command), command.name()).not.toEqual([]);
    if (!command.commands.length) expect(command.helpInformation()).toContain("--json");
  }
});

test("the help lists every command once, with an agent's everyday ones on the first screen", () => {
  const program = cli().buildProgram();
  const help = program.helpInformation();
  const listed = (text) => text.match(/(?<=^ {2})\w+/gm).sort();
  expect(listed(help)).toEqual(program.commands.map((it) => it.name()).sort());
  expect(help.split("\n").filter((line) => line.length > 100)).toEqual([]);
  const screen = help.split("\n\n", 2).join("\n\n");
  expect(screen.split("\n").length).toBeLessThanOrEqual(24);
  expect(listed(screen)).toEqual(expect.arrayContaining(["email", "dispatch", "inbox", "view", "reply", "close"]));
});

test("--help explains and never sends; an error has its JSON too", async () => {
  const t = await makeTeam();
  expect(await t.aipass(["email", "@web", "S", "--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Usage"),
  });
  expect(JSON.parse((await t.aipass(["view", "zzzz", "--json"])).stdout).error.code).toBe("refused");
  for (const [typed, meant] of [
    ["send @web S", "email or dispatch"],
    ["task ls", "list"],
  ]) {
    const { error } = JSON.parse((await t.aipass([...typed.split(" "), "--json"])).stdout);
    expect(error).toMatchObject({ code: "usage", message: expect.stringContaining(`Did you mean ${meant}?`) });
  }
  expect(t.commits("mail")).toEqual([]);
});

test.runIf(process.platform === "linux")("colour is only for a terminal", async () => {
  const t = await makeTeam();
  await t.json(["email", "@operator", "S"]);
  const onTerminal = (env) =>
    run("script", ["-qec", `node ${AIPASS} inbox`, "/dev/null"], { cwd: t.root, env: { ...t.env, ...env } });
  expect((await onTerminal()).stdout).toContain("\x1b[1m");
  expect((await onTerminal({ NO_COLOR: "1" })).stdout).not.toContain("\x1b");
  expect((await t.aipass(["inbox"])).stdout).not.toContain("\x1b");
});
