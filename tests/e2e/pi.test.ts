import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { bash } from "../support/model";
import { sh, teamWithPi, times, write } from "../support/pi";
import { sleep } from "../support/team";

const EXTENSION = "agents/web/.pi/extensions/aipass/index.js";
const replyTo =
  (t, agent, text, shell = sh) =>
  async () =>
    shell(`aipass reply ${(await t.as(agent).inbox()).findLast(({ dispatch }) => dispatch).id} '${text}'`);

test("Claude Code is refused a file of Pi's and dispatches it; Pi fixes it and replies; Claude Code is woken once", async () => {
  const { t, model, settled } = await teamWithPi({ "agents/web/parse.ts": "broken" });
  t.put("agents/web/.aipass/identity.md", "You keep the parser right.");
  model.scripts.api = [
    { tool: "Write", input: { file_path: t.at("agents/web/new.ts"), content: "fixed" } },
    bash("aipass dispatch @web 'Fix parse.ts' 'It is broken'"),
    { text: "Waiting for web." },
    replyTo(t, "api", "Web fixed it", bash),
  ];
  model.scripts.web = [
    // So that the reply finds api stopped.
    async () => {
      await expect.poll(async () => (await t.json(["status"])).agents[0].run).toBeFalsy();
      return { tool: "edit", input: { path: "parse.ts", edits: [{ oldText: "broken", newText: "fixed" }] } };
    },
    replyTo(t, "web", "Fixed"),
  ];
  await t.json(["dispatch", "@api", "Make parsing work"]);
  const runs = await settled(3);
  expect(runs.map(({ agent, runtime, outcome }) => `${agent} ${runtime} ${outcome}`)).toEqual([
    "api claude done",
    "web pi done",
    "api claude done",
  ]);
  expect(model.turnsOf("api")[1].seen).toContain("belongs to @web");
  expect(times(model.turnsOf("web")[0].seen, "You keep the parser right.")).toBe(1);
  expect([t.read("agents/web/parse.ts"), fs.existsSync(t.at("agents/web/new.ts"))]).toEqual(["fixed", false]);
  expect(runs[1]).toMatchObject({ trust: "sandbox", turns: 3, tokens: 3300, dollars: expect.closeTo(0.006, 6) });
  expect((await t.json(["inbox"])).map(({ from }) => from)).toEqual(["api"]);
});

test("a plain pi is guarded, stays itself after cd, and hears mid-run mail once", async () => {
  const { t, model, pi, trustProject } = await teamWithPi({ "package.json": '{"type": "module"}' });
  expect(await t.aipass(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("until you trust") });
  trustProject();
  await pi([
    write("own.ts"),
    write("@../api/x.ts"),
    sh("echo x > .pi/extensions/aipass/index.js"),
    { tool: "read", input: { path: "../../.aipass/keys/team.key" } },
    async () => {
      expect((await t.json(["status"])).agents[1].state).toBe("working");
      await t.as("api").email({ to: "web", subject: "Mid-run news" });
      return sh("false");
    },
    sh("cd ../api && aipass email @api Hello there"),
  ]);
  expect(model.results("web").map(({ text }) => text.includes("Refused"))).toEqual([
    false,
    true,
    true,
    true,
    false,
    false,
  ]);
  expect(model.turnsOf("web").map(({ seen }) => times(seen, "Mid-run news"))).toEqual([0, 0, 0, 0, 0, 1, 1]);
  expect(t.commits("mail").at(-1)).toBe("mail: web -> api: Hello");
  expect((await t.json(["status"])).agents[1].state).toBe("stopped");
  expect((await t.json(["doctor"])).checks.filter(({ result }) => result === "problem")).toEqual([]);
});

test("with the package gone, Pi can read but not write, and is told how to unhook", async () => {
  const { t, model, pi, trustProject } = await teamWithPi({ "agents/web/own.ts": "mine" });
  trustProject();
  t.put(EXTENSION, t.read(EXTENSION).replace("bin/aipass.js", "bin/gone.js"));
  await pi([write("own.ts"), { tool: "read", input: { path: "own.ts" } }]);
  expect(model.results("unknown")).toEqual([
    { failed: true, text: expect.stringContaining("unhook it by deleting") },
    { failed: false, text: "mine" },
  ]);
});

test("a run brings its own guard, keeps to the listed commands, and can't finish with a dispatch unseen", async () => {
  const { t, model, settled } = await teamWithPi();
  await t.json(["agent", "set", "web", "--trust", "listed", "--commands", "echo ok", "--model", "fake/other"]);
  fs.rmSync(t.at("agents/web/.pi"), { recursive: true });
  model.scripts.web = [
    sh("echo ok > own && aipass whoami"),
    write("../api/x.ts"),
    sh("echo ok; touch unlisted"),
    replyTo(t, "web", "One"),
    async () => {
      await t.json(["dispatch", "@web", "One more thing"]);
      await expect.poll(() => JSON.parse(t.read(".aipass/run/bells/web/bell.json")).ring).toHaveLength(1);
      return { text: "All done." };
    },
    replyTo(t, "web", "Two"),
  ];
  await t.json(["dispatch", "@web", "Work"]);
  expect(await settled(1)).toMatchObject([{ outcome: "done", turns: 7 }]);
  expect(model.results("web").map(({ failed }) => failed)).toEqual([false, true, true, false, false]);
  expect(fs.readdirSync(t.dirOf("web")).sort()).toEqual([".aipass", "own"]);
  expect(model.turnsOf("web").map(({ seen }) => seen.includes("One more thing"))).toEqual([
    ...Array(5).fill(false),
    true,
    true,
  ]);
  expect(model.turnsOf("web")[0].body.model).toBe("other");
  expect(t.commits("guard")).toHaveLength(2);
});

test("a follow-up resumes the thread's session; an API error and too many turns reach the dispatcher", async () => {
  const { t, model, settled, trustProject } = await teamWithPi();
  trustProject();
  const operator = t.as("operator");
  // If a run loaded the installed copy as well as its own, this one would refuse everything.
  t.put(EXTENSION, t.read(EXTENSION).replace("bin/aipass.js", "bin/gone.js"));
  model.scripts.web = [
    replyTo(t, "web", "First answer"),
    { text: "Remember this." },
    replyTo(t, "web", "Second answer"),
  ];
  await operator.dispatch({ to: "web", subject: "Review" });
  await settled(1);
  await operator.reply((await operator.inbox())[0].id, { body: "Again", dispatch: true });
  expect((await settled(2))[1]).toMatchObject({ resumed: true, outcome: "done", tokens: 2200 });
  expect(times(model.turnsOf("web").at(-1).seen, "Remember this.")).toBe(1);

  model.scripts.web = [{ status: 400, message: "bad key" }];
  await operator.dispatch({ to: "web", subject: "New work" });
  expect((await settled(3))[2]).toMatchObject({ resumed: false, outcome: "failed" });
  const told = (await operator.inbox()).filter(({ from }) => from === "aipass");
  expect(told).toHaveLength(1);
  expect((await operator.view(told[0].id)).body).toMatch(/400.*bad key/);

  await operator.config.set("limits.turnsPerRun", 2);
  model.scripts.web = Array(20).fill(sh("aipass whoami"));
  await operator.dispatch({ to: "web", subject: "Endless" });
  expect((await settled(4))[3].reason).toContain("ran out of turns");
});

test("an idle Pi is woken by a dispatch and not by an email, and is briefed again after compaction", async () => {
  const { t, model } = await teamWithPi();
  const tmux = (...args) => execFileSync("tmux", ["-S", t.at("../tmux"), ...args], { env: t.env, encoding: "utf8" });
  const state = async () => (await t.json(["status"])).agents[1].state;
  tmux("new-session", "-d", "-x", "150", "-y", "50", "-c", t.root, "aipass run @web -- --no-approve");
  onTestFinished(() => void tmux("kill-server"));
  await expect.poll(state).toBe("idle");
  await expect.poll(() => fs.existsSync(t.at(".aipass/run/bells/web/bell.json"))).toBe(true);
  await t.json(["email", "@web", "Only a note"]);
  await sleep(2000);
  expect(model.turnsOf("web")).toHaveLength(0);

  model.scripts.web = [replyTo(t, "web", "Here")];
  expect((await t.json(["dispatch", "@web", "Wake up"])).wake).toMatchObject([{ outcome: "woken" }]);
  await expect.poll(() => model.turnsOf("web")).toHaveLength(2);
  await expect.poll(state).toBe("idle");
  expect(times(model.turnsOf("web")[0].seen, "Wake up")).toBe(1);
  expect((await t.json(["inbox"])).map(({ from }) => from)).toEqual(["web"]);

  t.put("agents/web/.aipass/memory/note.md", "Noted before compaction");
  tmux("send-keys", "/compact", "Enter");
  await expect.poll(() => tmux("capture-pane", "-p")).toMatch(/Compacted from/);
  model.scripts.web = [
    async () => {
      await t.json(["dispatch", "@web", "While you talk"]);
      return { text: "Hello." };
    },
    replyTo(t, "web", "Here again"),
  ];
  tmux("send-keys", "hello", "Enter");
  await expect.poll(() => model.turnsOf("web")).toHaveLength(5);
  await expect.poll(state).toBe("idle");
  expect(times(model.turnsOf("web")[2].seen, "Noted before compaction")).toBe(1);
  expect(times(model.turnsOf("web")[3].seen, "While you talk")).toBe(1);
  expect(await t.json(["runs"])).toEqual([]);
});
