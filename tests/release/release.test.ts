// The two promises: what was written against a release keeps working, and what a release stored keeps opening.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { buildProgram } from "../../src/cli/main";
import { checkInput } from "../../src/events/feature";
import { sendRule } from "../../src/features/mail/send";
import { TOOLS } from "../../src/mcp/tools";
import { decodeRequest } from "../../src/message/request";
import { checkConfig } from "../../src/team/config";
import { requestHash } from "../../src/writer/request-hash";
import { forge } from "../audit/verify-support";
import { emptyProject } from "../support/project";
import { emptyFolder, library, makeTeam, REPO, run, scratch } from "../support/team";
import { expectPinned } from "./pins";
import { answersOf, STORED, TSC } from "./stored";

const VERSIONS = fs.readdirSync(STORED).flatMap((file) => /^(.*)\.json$/.exec(file)?.[1] ?? []);

/** As the first release leaves it in an outbox. */
const QUEUED =
  '{"v":1,"id":"01k00000000000000000","type":"send","input":{"to":["web"],"subject":"S"},"parts":[4]}\nBody';

test("a send's digest never changes, or a repeat with its key would count as another message", () => {
  const request = decodeRequest(Buffer.from(QUEUED));
  const digest = (input) => requestHash({ ...request, input });
  const input = checkInput(sendRule.schema, request.input);
  expect(digest(input)).toBe("8165b80d4bd62e1b165ee44763e8e18f");
  expect(digest({ later: false, list: [], subject: "S", ...input })).toBe(digest(input));
  expect(digest({ ...input, dispatch: true })).not.toBe(digest(input));
});

test("no command, flag, MCP tool, setting or export has gone", () => {
  vi.stubGlobal("VERSION", "0");
  const commands = (command, name) => [
    [name, [...command.options.map(({ long }) => long), ...command.aliases()]],
    ...command.commands.flatMap((it) => commands(it, `${name} ${it.name()}`)),
  ];
  expectPinned("commands", Object.fromEntries(commands(buildProgram(), "aipass")));
  const fields = ({ properties = {}, additionalProperties: rest }, at = "") => [
    ...Object.entries(properties).flatMap(([key, it]) => [at + key, ...fields(it, `${at}${key}.`)]),
    ...(rest ? fields(rest, `${at}*.`) : []),
  ];
  const tools = Object.entries(TOOLS).map(([name, { listing }]) => [name, fields(listing.inputSchema)]);
  expectPinned("mcp", Object.fromEntries(tools));
  const read = (file) => fs.readFileSync(path.join(REPO, file), "utf8");
  const types = [...read("src/index.ts").matchAll(/^export (?:type \{([^}]*)\}|interface (\w+))/gm)];
  expectPinned("package", {
    settings: fields(JSON.parse(read("dist/team.schema.json"))),
    paths: Object.keys(JSON.parse(read("package.json")).exports),
    values: Object.keys(library()),
    types: types.flatMap(([, list, name]) => name ?? list.match(/\w+/g)),
  });
});

describe.each(VERSIONS)("release %s", (version) => {
  test("a team that it wrote opens whole, verifies, and goes on", async () => {
    const { head, answers } = JSON.parse(fs.readFileSync(path.join(STORED, `${version}.json`), "utf8"));
    const t = emptyProject({ "a.txt": "" });
    const tar = (flags, ...names) =>
      execFileSync("tar", [flags, path.join(STORED, `${version}.tgz`), ...names], { cwd: t.root, encoding: "utf8" });
    tar("-xzf", ".aipass");
    await t.json(["init"]);
    expect(await answersOf(t)).toMatchObject(answers);
    expect((await t.as("api").email({ to: "web", subject: "Later" })).status).toBe("delivered");
    t.put("agents/api/part", QUEUED);
    fs.renameSync(t.at("agents/api/part"), t.at("agents/api/.aipass/outbox/01k00000000000000000.queued.req"));
    await expect.poll(() => fs.readdirSync(t.at("agents/api/.aipass/outbox"))).toEqual([]);
    expect(await t.as("web").view("01k00000000000000000")).toMatchObject({ from: "api", subject: "S", body: "Body" });
    expect(await t.json(["verify", "--full"])).toMatchObject({ ok: true, problems: [] });
    expect(t.audit("log", "--format=%s", `${head}..`)).not.toMatch(/^(tamper|lost|set-aside|team-key):/m);
    await t.json(["repair"]);
    const notes = tar("-tzf").match(/^agents\/.*\/memory\/\w{20}\.md$/gm);
    expect(notes.map((file) => t.read(file))).toEqual(notes.map((file) => tar("-xzOf", file)));
    t.fsck();
  });

  test("its errors keep their ids and counts, and a mute holds for the same words in any place", async () => {
    const t = emptyProject({ "a.txt": "" });
    execFileSync("tar", ["-xzf", path.join(STORED, `${version}.tgz`), ".aipass"], { cwd: t.root });
    await t.json(["init"]);
    const { errors } = t.as("operator");
    const stored = await errors.list();
    expect(stored.length).toBeGreaterThan(1);
    for (const { id, sample, source } of stored) {
      await errors.mute(id);
      expect(await t.as(source).errors.report(sample)).toMatchObject({ id, count: 2, dispatched: false });
    }
    if (version !== "0.1.0") return;
    const moved = await errors.report(`${stored[0].message}\n    at save (${t.at("agents/api/a.js")}:1:1)`);
    expect(moved).toMatchObject({ id: stored[0].id, state: "muted" });
  });

  test("the library still has the types that it declared", async () => {
    const dir = scratch();
    execFileSync("tar", ["-xzf", path.join(STORED, `${version}-types.tgz`)], { cwd: dir });
    // The one change to them, which has an upgrade step in CHANGELOG.md: there are two more runtimes.
    const settings = path.join(dir, "team/config.d.ts");
    const declared = fs.readFileSync(settings, "utf8");
    fs.writeFileSync(settings, declared.replaceAll('"pi", "command"', '"pi", "opencode", "copilot", "command"'));
    fs.symlinkSync(path.join(REPO, "node_modules"), path.join(dir, "node_modules"));
    const program = `import type * as Then from "./index";
      import * as now from ${JSON.stringify(path.join(REPO, "src/index"))};
      export const same: typeof Then = now;
      declare const poorer: Omit<now.Team, "email">;
      // @ts-expect-error
      export const lacking: Then.Team = poorer;`;
    fs.writeFileSync(path.join(dir, "check.ts"), program);
    const config = {
      extends: path.join(REPO, "tsconfig.json"),
      compilerOptions: { rootDir: "/" },
      include: ["check.ts"],
    };
    fs.writeFileSync(path.join(dir, "tsconfig.json"), JSON.stringify(config));
    expect(await run(TSC, ["--noEmit"], { cwd: dir })).toMatchObject({ code: 0, stdout: "" });
  });
});

test("a team of a newer format is refused clearly, and left as it is", async () => {
  expect(() => checkConfig({ version: 1, name: "shop", future: 1 })).toThrow(/no setting future.*upgrade the package/);
  const clone = emptyFolder();
  clone.put(".aipass/team.json", '{"version": 2, "name": "shop", "members": []}');
  expect(await clone.aipass(["init"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/version 2.*Upgrade the package/),
  });
  expect(fs.readdirSync(clone.at(".aipass"))).toEqual(["team.json"]);

  const t = await makeTeam(["api"]);
  await t.as("operator").writer.stop();
  const head = forge(t, t.at(".aipass/keys"), { type: "of-the-future", actor: "operator" });
  expect(await t.aipass(["task", "list"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/"of-the-future".*Upgrade the package/),
  });
  for (const file of [".aipass/team.json", ".aipass/audit/.git/aipass/in-force.json"]) t.put(file, '{"version": 2}');
  await expect(async () => t.as("api").inbox()).rejects.toThrow(/team\.json.*version 2.*Upgrade the package/);
  expect(t.audit("rev-parse", "HEAD").trim()).toBe(head);
});
