import { expect, test, vi } from "vitest";
import { buildProgram } from "../../src/cli/main";
import { AIPASS, makeTeam, run } from "../support/team";

const walk = (command) => [command, ...command.commands.flatMap(walk)];

test("every command has --json and an example", () => {
  vi.stubGlobal("VERSION", "0");
  const commands = walk(buildProgram());
  expect(commands.length).toBeGreaterThan(20);
  for (const command of commands) {
    let help = "";
    const collect = (text) => {
      help += text;
    };
    command.configureOutput({ writeOut: collect }).outputHelp();
    expect(help).toContain("Example:\n  aipass ");
    if (!command.commands.length) expect(help).toContain("--json");
  }
});

test("--help explains and never sends; an error has its JSON too", async () => {
  const t = await makeTeam();
  expect(await t.aipass(["email", "@web", "S", "--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Usage"),
  });
  expect(JSON.parse((await t.aipass(["view", "zzzz", "--json"])).stdout).error.code).toBe("refused");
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
