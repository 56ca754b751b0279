// What every runtime must do, with its real client. `runtimes-failing.test.ts` and `sandbox.test.ts` hold the rest.
import fs from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { teamWithClients } from "../support/clients";
import { RUNTIMES, setUpClients, teamWith, times } from "../support/runtimes";
import { run } from "../support/team";
import { atRest } from "../support/waking";

const isRefusal = (output) => output.includes("aipass email @");

describe.each(Object.keys(RUNTIMES))("%s", (runtime) => {
  const { shell, write, read, installed, trust, opened, model: otherModel } = RUNTIMES[runtime];

  test("a run is briefed, brings its own guard, hears mail once, and can't finish with a dispatch unseen", async () => {
    const { t, model, reply, ended, outputs } = await teamWith(runtime);
    t.put("agents/web/.aipass/identity.md", "You keep the parser right.");
    fs.rmSync(t.at("agents/web", installed));
    model.scripts.web = [
      write(t.at("agents/web/own")),
      write(t.at("agents/api/stray")),
      shell("echo x > ../api/stray"),
      write(t.at("agents/web", installed)),
      () => t.json(["email", "@web", "Mid-run news"]).then(() => shell("false")),
      shell("cd ../api && aipass email @api Hello there"),
      reply("One"),
      async () => {
        await t.json(["dispatch", "@web", "One more thing"]);
        await expect.poll(() => JSON.parse(t.read(".aipass/run/bells/web/bell.json")).ring).toHaveLength(1);
        return { text: "All done." };
      },
      reply("Two"),
    ];
    await t.json(["dispatch", "@web", "Work"]);
    await ended(1);
    await atRest(t);
    expect(outputs().map(isRefusal), outputs().join("\n")).toEqual([
      false,
      true,
      true,
      true,
      false,
      false,
      false,
      false,
    ]);
    expect(await ended(1)).toMatchObject([{ runtime, trust: "sandbox", outcome: "done", turns: 10, tokens: 11_000 }]);
    expect((await ended(1))[0].dollars).toBeGreaterThan(0);
    expect(["agents/web/own", "agents/api/stray"].map((file) => fs.existsSync(t.at(file)))).toEqual([true, false]);
    const told = (part) => model.turnsOf("web").map(({ seen }) => times(seen, part));
    expect(told("You keep the parser right.")).toEqual(Array(10).fill(1));
    expect(told("Mid-run news")).toEqual([0, 0, 0, 0, 0, 1, 1, 1, 1, 1]);
    expect(told("One more thing").slice(0, 9).map(Math.sign)).toEqual([0, 0, 0, 0, 0, 0, 0, 0, 1]);
    expect([t.commits("guard").length, t.commits("mail").includes("mail: web -> api: Hello")]).toEqual([3, true]);
    const log = (await t.aipass(["runs", (await ended(1))[0].id])).stdout;
    expect(log).toContain("All done.");
  });

  test("under listed, only aipass and the listed commands run, and no key is read", async () => {
    const { t, model, reply, ended, outputs } = await teamWith(runtime);
    await t.json(["agent", "set", "web", "--trust", "listed", "--commands", "touch listed", "--commands", "cat"]);
    const key = read(t.at(".aipass/keys/team.key"));
    model.scripts.web = [shell("node -e 'fs.mkdirSync(`unlisted`)'"), shell("touch listed"), key, reply("Done")];
    await t.json(["dispatch", "@web", "Work"]);
    expect(await ended(1)).toMatchObject([{ trust: "listed", outcome: "done" }]);
    expect(fs.readdirSync(t.dirOf("web")).filter((name) => !name.startsWith("."))).toEqual(["listed"]);
    expect([isRefusal(outputs()[2]), outputs().join().includes("PRIVATE KEY")]).toEqual([true, false]);
  });

  test("a follow-up resumes the thread's session on the agent's model, and each run counts its own cost", async () => {
    const { t, model, operator, reply, ended } = await teamWith(runtime);
    await t.json(["agent", "set", "web", "--model", otherModel]);
    model.scripts.web = [reply("First"), { text: "Remember the heron." }, shell("true"), reply("Second")];
    await operator.dispatch({ to: "web", subject: "Work" });
    await ended(1);
    await operator.reply((await operator.inbox())[0].id, { body: "Once more", dispatch: true });
    const runs = await ended(2);
    expect(runs).toMatchObject([
      { outcome: "done", resumed: false, tokens: 2200, turns: 2 },
      { outcome: "done", resumed: true, tokens: 3300, turns: 3 },
    ]);
    expect(runs[1].dollars / runs[0].dollars).toBeCloseTo(1.5);
    const { seen, body } = model.turnsOf("web").at(-1);
    const plain = (name) => name.split("/").at(-1).replaceAll(".", "-");
    expect([times(seen, "Remember the heron."), plain(body.model)]).toEqual([1, plain(otherModel)]);
  });

  test("the plain client is guarded and stays itself after cd, and refuses to write once the package is gone", async () => {
    const { t, model, once, outputs, state } = await teamWith(runtime);
    trust?.(t);
    const states = [];
    await once([
      write(t.at("agents/api/stray")),
      async () => {
        states.push(await state());
        return shell("cd ../api && aipass email @api Hello there");
      },
    ]);
    expect(outputs().map(isRefusal), outputs().join("\n")).toEqual([true, false]);
    expect(states).toEqual(["working"]);
    await expect.poll(() => t.commits("mail")).toEqual(["mail: web -> api: Hello"]);
    await expect.poll(state).toBe("stopped");
    expect(t.git("status", "--porcelain", "-uall")).not.toMatch(/\.(claude|codex|pi|opencode|github)/);

    const folder = t.at("agents/web", installed.split("/")[0]);
    for (const file of fs.readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`)) {
      if (fs.statSync(file).isFile()) t.put(file, t.read(file).replaceAll("bin/aipass.js", "bin/gone/aipass.js"));
    }
    await once([write(t.at("agents/web/own")), shell("touch own")]);
    expect(fs.existsSync(t.at("agents/web/own"))).toBe(false);
    expect(model.turnsOf("unknown").at(-1).seen).toContain("unhook it by deleting");
  });

  test("beside an idle session a dispatch is answered once, and an email wakes nobody", async () => {
    const { t, model, reply, state } = await teamWith(runtime);
    trust?.(t);
    const env = { ...t.env, TERM: "xterm", LANG: "C.UTF-8" };
    const tmux = (...args) => run("tmux", ["-S", t.at("../tmux"), ...args], { cwd: t.root, env });
    onTestFinished(() => tmux("kill-server"));
    await tmux("new", "-d", "-x", "150", "-y", "50", "aipass", "run", "@web", "--", ...opened);
    const screen = async () => [model.turnsOf("web").length, (await tmux("capture-pane", "-p")).stdout];
    await expect.poll(screen).toEqual([1, expect.any(String)]);
    await expect.poll(state).not.toBe("working");
    const resting = await state();
    await t.json(["email", "@web", "Only news"]);
    model.scripts.web = [reply("Here")];
    expect((await t.json(["dispatch", "@web", "Real work"])).wake).toMatchObject([{ outcome: "woken" }]);
    await expect.poll(() => t.commits("mail").at(-1)).toBe("mail: web -> operator: Re: Real work");
    await atRest(t);
    await expect.poll(state).toBe(resting);
    // Nothing can start a turn in Copilot CLI from outside, so there a run answers.
    const woken = [t.commits("ring").length, (await t.json(["runs"])).length];
    expect([model.turnsOf("web").length, woken]).toEqual([3, runtime === "copilot" ? [0, 1] : [1, 0]]);
    await tmux("kill-server");
    await expect.poll(state).toBe("stopped");
  });
});

test("in a mixed team, each runtime's work is reviewed on the next and lands", async () => {
  const names = Object.keys(RUNTIMES);
  const { t, model } = await teamWithClients([], { "check.sh": "! grep -r broken work", "work/.keep": "" });
  await setUpClients(t, model, ...names);
  t.git("add", "check.sh", "work");
  t.git("commit", "-qm", "Start");
  await t.json(["config", "set", "landing.check", "sh check.sh"]);
  for (const name of names) await t.json(["agent", "add", name, "--runtime", name, "--worktree"]);
  const { task } = t.as("operator");
  for (const [i, author] of names.entries()) {
    const [id, reviewer] = [`t${i + 1}`, names[(i + 1) % names.length]];
    const work = `echo ${author} > work/${author} && git add -A && git commit -qm ${id}`;
    model.scripts[author] = [
      RUNTIMES[author].shell(`aipass task claim ${id} && ${work} && aipass task review ${id} @${reviewer}`),
    ];
    model.scripts[reviewer] = [
      async () => {
        const { review } = await task.show(id);
        return RUNTIMES[reviewer].shell(`aipass task checkout ${id} && aipass task approve ${id} ${review.commit}`);
      },
    ];
    await task.add(`Work of ${author}`, { owner: author });
    await expect.poll(async () => (await task.show(id)).landed, { timeout: 90_000, interval: 500 }).toBeTruthy();
    await atRest(t);
  }
  expect(t.git("diff", "--name-only", "HEAD", "aipass-landed").trim().split("\n")).toEqual(
    names.map((it) => `work/${it}`).sort(),
  );
  expect(t.git("log", "--format=%an", "--no-merges", "--reverse", "HEAD..aipass-landed").trim().split("\n")).toEqual(
    names,
  );
  expect([(await t.json(["runs"])).map(({ outcome }) => outcome), (await t.json(["verify"])).ok]).toEqual([
    Array(10).fill("done"),
    true,
  ]);
}, 400_000);

test("doctor --live makes one run on each runtime, says so first, and reports a refused login", async () => {
  const names = Object.keys(RUNTIMES);
  const { t, model } = await teamWithClients([]);
  await setUpClients(t, model, ...names);
  for (const name of [...names, "pi"].entries()) await t.json(["agent", "add", `a${name[0]}`, "--runtime", name[1]]);
  await t.json(["email", "@a0", "Still unread"]);
  // It is not briefed, so the model can't tell whose run it is.
  const steps = names.slice(0, -1).flatMap((name) => [RUNTIMES[name].shell("aipass whoami"), { text: "OK" }]);
  model.scripts.unknown = [...steps, ...Array(20).fill({ status: 401 })];
  const { code, stdout, stderr } = await t.aipass(["doctor", "--live", "--json"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^Making 5 real runs .* costs/)]);
  expect(JSON.parse(stdout).checks.flatMap(({ name, detail }) => (name.endsWith("live") ? detail : []))).toEqual([
    ...[0, 1, 2, 3].map((i) => expect.stringMatching(`^@a${i} logged in and ran a command: 2,200 tokens, <?\\$0`)),
    expect.stringMatching(/^@a4's run failed to log in: .*401/),
  ]);
  expect([await t.json(["runs"]), model.turnsOf("unknown").some(({ seen }) => seen.includes("Still unread"))]).toEqual([
    [],
    false,
  ]);
}, 200_000);
