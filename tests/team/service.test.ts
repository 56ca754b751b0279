import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadTeam } from "../../src/team/team";
import { installService } from "../../src/verbs/team/service";
import { emptyFolder, kill, makeTeam, run } from "../support/team";

/** Puts programs on the PATH that only note how they were called. */
function recordCalls(t, ...names) {
  for (const name of names) {
    t.put(`../bin/${name}`, `#!/bin/sh\necho ${name} "$@" >> "$HOME/calls"\n`);
    fs.chmodSync(t.at(`../bin/${name}`), 0o755);
  }
  t.env.PATH = `${t.at("../bin")}:${t.env.PATH}`;
  return () => t.read("../home/calls").trim().split("\n");
}

test("the unit passes systemd's own check, and its command takes over from a running writer", async () => {
  const t = await makeTeam([], emptyFolder("my 100% $hop"));
  const unstarted = await t.json(["writer", "install"]);
  expect(unstarted).toMatchObject({ started: false, notes: [expect.stringContaining("systemctl is not on the PATH")] });
  const calls = recordCalls(t, "systemctl", "loginctl");
  const { file, started } = await t.json(["writer", "install"]);
  expect([started, calls().slice(-2)]).toEqual([
    true,
    [expect.stringContaining("--user restart aipass-"), expect.stringContaining("enable-linger")],
  ]);
  const checked = await run("systemd-analyze", ["verify", "--user", file], {
    env: { ...t.env, XDG_RUNTIME_DIR: t.at("../bin") },
  });
  expect(checked).toEqual({ code: 0, stdout: "", stderr: "" });

  const [program, ...args] = /^ExecStart=(.*)/m
    .exec(t.read(file))[1]
    .match(/"[^"]*"/g)
    .map((it) => JSON.parse(it));
  const service = run(program, args, { cwd: t.root, env: t.env });
  onTestFinished(() => kill(service.child.pid));
  await expect.poll(async () => (await t.json(["status"])).writer?.pid).toBe(service.child.pid);
  await t.json(["uninstall"]);
  expect([(await service).code, fs.readdirSync(t.at("../home/.config/systemd/user"), { recursive: true })]).toEqual([
    0,
    ["default.target.wants"],
  ]);
  expect(await t.json(["writer", "uninstall"])).toEqual({ file: null });
});

test("on macOS it is a launch agent", async () => {
  const t = await makeTeam([], emptyFolder("a&b"));
  const calls = recordCalls(t, "launchctl");
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  onTestFinished(() => platform.mockRestore());
  const { file } = installService({ team: loadTeam(t.root), env: t.env });
  expect(t.read(file)).toMatch(/a&#38;b<\/string>[\s\S]*<string>--replace<\/string>/);
  expect(calls()).toEqual([`launchctl bootstrap gui/${process.getuid()} ${file}`]);
});
