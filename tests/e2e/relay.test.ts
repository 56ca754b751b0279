import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { openBrowser } from "../../scripts/browser.mjs";
import { drained, expectSound, natsServer, pull, stateOn, subjects, threeMachines } from "../support/machines";
import { servePage } from "../support/page";
import { kill, scratch, teamAt } from "../support/team";
import { ANSWER, CLOSE } from "../support/waking";

const sentStates = async (t, who) => (await t.as(who).sent()).map(({ state }) => state);

test("mail for a machine that is off appears once when it is back, and no old mail appears again", async () => {
  const { laptop, build, lab, nats } = await threeMachines();
  const old = await laptop.json(["email", "@web", "Old"], { as: "api" });
  expect(old).toMatchObject({ status: "delivered", machines: { web: { machine: "build", state: "delivered" } } });
  await build.as("web").close(old.id);
  await expect.poll(() => sentStates(laptop, "api")).toEqual(["done"]);

  await build.as("operator").writer.stop();
  const large = randomBytes(3 << 20);
  laptop.put("agents/api/large.bin", large);
  const sent = await laptop
    .as("api")
    .email({ to: ["web", "db"], subject: "New", body: "é\r\n---\n", attach: ["large.bin"] });
  expect(sent).toMatchObject({ status: "queued", commit: expect.any(String), machines: { web: { state: "relayed" } } });
  await expect.poll(async () => (await laptop.as("api").sent())[0].states).toEqual({ web: "relayed", db: "new" });
  await expect.poll(async () => (await laptop.aipass(["status"])).stdout).toMatch(/^build +\w+.* 0 +1$/m);

  await build.as("operator").writer.start();
  await expect.poll(() => sentStates(laptop, "api")).toEqual(["new", "done"]);
  const [file] = laptop.files("web");
  expect(build.read(`.aipass/mail/web/new/${file}`)).toBe(laptop.read(`.aipass/mail/web/new/${file}`));
  expect(fs.readFileSync(build.at(".aipass/mail/web/files", sent.id, "large.bin")).equals(large)).toBe(true);

  // The stream is lost with a message in it, and both ends rebuild their state.
  await build.as("operator").writer.stop();
  await laptop.as("api").email({ to: "web", subject: "In the lost stream" });
  await expect.poll(async () => (await sentStates(laptop, "api"))[0]).toBe("relayed");
  await nats.kill();
  fs.rmSync(nats.store, { recursive: true });
  expect((await laptop.as("operator").email({ to: "api", subject: "Local" })).status).toBe("delivered");
  await expect.poll(async () => (await laptop.aipass(["doctor"])).stdout).toContain("can't be reached");
  await nats.start();
  for (const t of [laptop, build]) expect((await t.as("operator").repair()).ok).toBe(true);
  await expect.poll(() => subjects(build, "web")).toEqual(["New", "In the lost stream"]);
  await drained(laptop, build, lab);
  expect([build.commits("mail").length, build.files("web", "done").length, subjects(lab, "db")]).toEqual([
    3,
    1,
    ["New"],
  ]);
  expect(build.audit("log", "--format=%an %G? %GS", "--", "mail/web")).toMatch(/^(api G aipass@shop\n){3}$/);

  // A stream that is full has no room for the receipt that would let it drain.
  const admin = await connect({ servers: nats.url });
  await build.as("operator").writer.stop();
  await (await jetstreamManager(admin)).streams.update("aipass-shop", { max_msgs: 1, discard: "new" });
  await admin.close();
  for (const subject of ["Fits", "Waits"]) await laptop.as("api").email({ to: "web", subject });
  await expect
    .poll(async () => String((await laptop.as("api").status()).problems))
    .toContain("takes no more for build");
  await build.as("operator").writer.start();
  await expect.poll(() => subjects(build, "web").slice(2), { timeout: 60_000 }).toEqual(["Fits", "Waits"]);
  await expectSound(laptop, build, lab);
});

test("of 1,000 messages none is lost, doubled or out of order, though the server and each writer are killed", async () => {
  const { laptop, build, lab, nats } = await threeMachines();
  const restart = async (t) => {
    for (const pid of t.writers()) kill(pid);
    await expect.poll(() => t.writers()).toEqual([]);
    await t.as("operator").writer.start();
  };
  const blows = [
    () => restart(build),
    () => nats.kill().then(nats.start),
    () => restart(laptop),
    () => restart(lab),
    // With no repair: the senders find out for themselves.
    () =>
      nats
        .kill()
        .then(() => fs.rmSync(nats.store, { recursive: true }))
        .then(nats.start),
    () => restart(build),
  ];
  const sender = async (t, from) => {
    const me = t.as(from);
    for (let n = 0; n < 500; n += 50)
      await Promise.all(Array.from({ length: 50 }, (_, i) => me.email({ to: "web", subject: `${from} ${n + i}` })));
  };
  const saboteur = async () => {
    for (const [i, blow] of blows.entries()) {
      await expect.poll(() => build.files("web").length, { timeout: 120_000, interval: 5 }).toBeGreaterThan(i * 100);
      expect(build.files("web").length).toBeLessThan(1000);
      await blow();
    }
  };
  await Promise.all([sender(laptop, "api"), sender(lab, "db"), saboteur()]);
  await expect.poll(() => build.files("web").length, { timeout: 120_000 }).toBe(1000);
  await drained(laptop, build, lab);

  const ids = (t, ...only) =>
    t
      .audit("log", "--reverse", ...only, "--format=%(trailers:key=Message-Id,valueonly)", "--", "mail/web")
      .split(/\s+/)
      .filter(Boolean);
  expect([ids(laptop).length, ids(lab).length, new Set(ids(build)).size, ids(build).length]).toEqual([
    500, 500, 1000, 1000,
  ]);
  expect(ids(build, "--author=^api ")).toEqual(ids(laptop));
  expect(ids(build, "--author=^db ")).toEqual(ids(lab));
  await expectSound(laptop, build, lab);
  for (const t of [laptop, build, lab]) t.fsck();
}, 400_000);

test("a dispatch starts an agent on another machine and its reply wakes the sender; ask and bug reports cross", async () => {
  const noted = (line) => ({ command: `echo $AIPASS_AGENT >> "$AIPASS_TEAM/../starts"; ${line}`, trust: "listed" });
  const { laptop, build, lab } = await threeMachines({ api: noted(CLOSE), web: noted(ANSWER) });
  const starts = (t) => (fs.existsSync(t.at("../starts")) ? t.read("../starts") : "");
  expect(fs.readdirSync(laptop.at("agents"))).toEqual(["api"]);
  const sent = await laptop.json(["dispatch", "@web", "Work"], { as: "api" });
  expect(sent).toMatchObject({ status: "delivered", wake: [{ agent: "web", outcome: "woken" }] });
  await expect.poll(async () => (await laptop.as("api").runs()).map(({ outcome }) => outcome)).toEqual(["done"]);
  expect((await laptop.as("api").thread(sent.id)).at(-1)).toMatchObject({ body: "done by web", via: "build" });
  expect([starts(laptop), starts(build), starts(lab)]).toEqual(["api\n", "web\n", ""]);

  expect(await lab.as("db").ask("web", "Is it up?", { timeout: 60 })).toMatchObject({
    from: "web",
    body: "done by web",
  });

  const bug = await laptop.as("api").bug({ to: "@db", objective: "Slow query", where: "agents/db" });
  await lab.as("db").resolve(bug.id, { as: "fixed", ref: "abc123" });
  await expect.poll(() => laptop.as("api").bugs()).toMatchObject([{ id: bug.id, state: "fixed", ref: "abc123" }]);
  await expect.poll(() => starts(laptop)).toBe("api\napi\n");

  // The recipient's machine applies its own limits, and counts the chain from where it began.
  await laptop.as("operator").config.set("limits.wakeDepth", 1);
  await laptop.as("api").dispatch({ to: "web", subject: "Once more" });
  await expect.poll(() => laptop.commits("wake").at(-1)).toContain("the chain of wakes is too long");
  await build.as("operator").pause();
  const paused = await laptop.as("api").dispatch({ to: "web", subject: "Later" });
  expect(paused.wake).toMatchObject([{ outcome: "queued", reason: expect.stringContaining("paused") }]);
  await expect
    .poll(async () => (await lab.as("operator").status()).agents.find(({ name }) => name === "web"))
    .toMatchObject({ machine: "build", state: "stopped", unread: 2 });
  expect(await lab.as("operator").monitor.agents()).toMatchObject([
    { name: "api", doing: "on laptop" },
    { name: "web", doing: "on build", state: "stopped", unread: 2 },
    { name: "db", doing: "" },
  ]);

  await lab.as("db").email({ to: "operator", subject: "For the human" });
  expect(subjects(laptop, "operator")).toContain("For the human");

  // A task's mail is made at home, and goes on with the chain all the same.
  await lab.as("operator").agent.set("db", { command: `aipass task add Chained --owner web; ${CLOSE}` });
  await laptop.as("api").dispatch({ to: "db", subject: "Pass it on" });
  await expect.poll(() => subjects(build, "web").at(-1)).toContain("Chained");
  expect(build.audit("log", "-1", "--grep=^Event: wake$")).toContain('"depth":2');
  await expectSound(laptop, build, lab);
});

test("the recipient's machine holds mail by its own trust, and the sender sees what came of it", async () => {
  const { laptop, build } = await threeMachines({}, ["build"]);
  await build.as("operator").agent.set("web", { trust: "bypass" });
  const [first, second] = [
    await laptop.as("api").email({ to: "web", subject: "A" }),
    await laptop.as("api").email({ to: "web", subject: "B" }),
  ];
  expect([first.status, second.held, build.files("web")]).toEqual(["held", ["web"], []]);
  await expect.poll(async () => (await laptop.as("operator").digest()).needs).toHaveLength(2);
  await build.as("operator").approve(first.id);
  await build.as("operator").reject(second.id, "No");
  await expect.poll(() => sentStates(laptop, "api")).toEqual(["rejected", "new"]);
  await expect.poll(() => subjects(laptop, "api")).toEqual(["Rejected: B"]);
  expect(subjects(build, "web")).toEqual(["A"]);
  expect(subjects(laptop, "operator")).toHaveLength(2);
  expect((await laptop.as("operator").view((await laptop.as("operator").inbox())[0].id)).body).toContain("on build:");

  // Only build knows that web bypasses permissions. A task and a log's words get no further than mail.
  await expect(build.as("web").task.add("Round the hold", { owner: "api" })).rejects.toThrow("bypasses permissions");
  const error = await laptop.as("api").errors.report("TypeError: x is not a function", { agent: "web" });
  await expect.poll(async () => (await build.as("operator").held()).map(({ id }) => id)).toEqual([error.report]);
  await build.as("operator").approve(error.report);
  await build.as("web").resolve(error.report, { as: "fixed" });
  await expect.poll(() => laptop.as("api").errors.list()).toMatchObject([{ state: "resolved" }]);

  // Both machines see the close, and one of them tells.
  const asked = laptop.as("operator").ask("web", "Silent?", { timeout: 60 }).catch(String);
  await expect.poll(() => subjects(build, "web")).toContain("Silent?");
  await build.as("web").close((await build.as("web").inbox())[0].id);
  await asked;
  await drained(build, laptop);
  expect(laptop.commits("mail").filter((line) => line.includes("No answer"))).toHaveLength(1);

  // An agent that build has yet to pull keeps nobody else from the mail, and gets it later.
  await laptop.as("operator").agent.add("docs", { host: "build", runtime: "none" });
  const early = await laptop.as("operator").email({ to: ["web", "docs"], subject: "Welcome" });
  await expect.poll(async () => (await laptop.as("operator").sent())[0].states).toEqual({ web: "new", docs: "held" });
  const [notice] = await build.as("operator").inbox();
  expect((await build.as("operator").view(notice.id)).body).toContain("team.json, on build, has no agent docs yet");
  await build.as("operator").agent.add("docs", { host: "build", runtime: "none" });
  await build.as("operator").approve(early.id);
  expect(subjects(build, "docs")).toEqual(["Welcome"]);

  // On the page, a pause says where it holds, and the tasks are the home machine's.
  const { link } = await servePage(build);
  const browser = await openBrowser(scratch());
  onTestFinished(() => browser.close());
  const [page] = browser.pages();
  await laptop.as("api").task.add("From home");
  await page.goto(`${link.href}#/tasks`);
  await page.getByText("From home").waitFor();
  await page.getByRole("button", { name: "Pause" }).click();
  await page.getByText("Paused: nobody is woken on build.").waitFor();

  // An older branch's team.json, from before there was a relay, must not bring web home.
  laptop.editConfig((config) => delete config.relay);
  expect((await laptop.as("api").email({ to: "web", subject: "C" })).machines).toHaveProperty("web");

  // A send that has to start the writer doesn't take the others for offline.
  await laptop.as("operator").writer.stop();
  expect((await laptop.as("operator").email({ to: "web", subject: "D" })).reason).not.toBe("build is offline");
});

test("tasks, locks and lessons are decided at home, and say so when it is off", async () => {
  const { laptop, build, lab } = await threeMachines();
  const { id } = await build.as("web").task.add("Shared");
  const claims = await Promise.allSettled(
    [laptop.as("api"), build.as("web"), lab.as("db")].map((me) => me.task.claim(id)),
  );
  expect(claims.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  await lab.as("db").lock.acquire("staging");
  await expect(build.as("web").lock.acquire("staging")).rejects.toThrow("held by @db");

  const given = await build.as("web").task.add("For db", { owner: "db" });
  await expect
    .poll(async () => (await lab.as("db").next()).items)
    .toContainEqual(expect.objectContaining({ kind: "dispatch", from: "web" }));
  await lab.as("db").task.claim(given.id);
  await lab.as("db").task.done(given.id);
  await expect.poll(() => subjects(build, "web").filter((subject) => subject.includes(given.id))).toHaveLength(1);

  const lesson = await build.as("web").lesson.propose({ text: "Vacuum first", evidence: "It was slow", for: "team" });
  await lab.as("db").lesson.accept(lesson.id, "True");
  expect(await build.as("web").lesson.list()).toMatchObject([{ state: "accepted" }]);
  await expect(build.as("operator").task.add("Not from here")).rejects.toThrow("only on laptop");
  expect([laptop, build, lab].map((t) => t.commits("task").length)).toEqual([5, 0, 0]);

  await laptop.as("operator").writer.stop();
  const refused = await build.aipass(["task", "add", "Later"], { as: "web" });
  expect([refused.code, refused.stderr]).toEqual([
    1,
    expect.stringContaining("decided on laptop, which can't be reached"),
  ]);
  await lab.as("db").dispatch({ to: "web", subject: "Without home" });
  expect((await build.aipass(["next"], { as: "web" })).stdout).toMatch(/Without home.*can't be reached/s);
  // A lease doesn't run out because the home machine was off, but only once that has listened again.
  fs.rmSync(laptop.at(".aipass/run/machines.json"));
  laptop.editConfig((config) => Object.assign(config, { limits: { leaseMinutes: 0.001 } }));
  await expect(laptop.as("api").lock.acquire("staging")).rejects.toThrow("held by @db");
  await expect.poll(() => subjects(lab, "db"), { timeout: 90_000 }).toContain("You no longer hold staging");
  await expectSound(laptop, build, lab);
});

test("a user goes from nothing to two machines by the manual, with TLS and a token", async () => {
  const dir = scratch();
  const [cert, key, token] = ["cert.pem", "key.pem", "token"].map((name) => path.join(dir, name));
  const subject = ["-subj", "/CN=relay", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], {
    stdio: "pipe",
  });
  fs.writeFileSync(token, "s3cret-t0ken\r\n");
  const nats = await natsServer(dir, "--tls", "--tlscert", cert, "--tlskey", key, "--auth", "s3cret-t0ken");
  const [laptop, build] = ["laptop", "build"].map((name) => teamAt(path.join(dir, name, "my shop")));
  const url = nats.url.replace("nats:", "tls:");
  const access = ["--ca", cert, "--token-file", token];
  await laptop.json(["init"]);
  const inUrl = await laptop.aipass(["machine", "home", "laptop", "--url", url.replace("//", "//s3cret-t0ken@")]);
  expect([inUrl.code, inUrl.stderr]).toEqual([1, expect.stringContaining("--token-file")]);
  expect((await laptop.json(["machine", "home", "laptop", "--url", url, "--token-file", token])).down).toMatch(
    /certificate/,
  );
  expect((await laptop.json(["machine", "home", "laptop", "--ca", cert])).down).toMatch(/authorization/i);
  expect((await laptop.json(["machine", "home", "laptop", ...access])).down).toBe(null);
  await laptop.json(["agent", "add", "api"]);
  const added = await laptop.aipass(["agent", "add", "web", "--host", "build", "--role", "developer"]);
  expect([added.stdout, added.stderr]).toEqual([expect.stringContaining("It is on build"), ""]);
  expect((await laptop.json(["email", "@web", "Early"], { as: "api" })).reason).toBe("build is unapproved");

  pull(build, laptop);
  const joined = await build.aipass(["machine", "join", "build", ...access]);
  expect(joined.stdout).not.toContain("Problem");
  await laptop.json(/aipass (machine approve \S+)/.exec(joined.stdout)[1].split(" "));
  expect(await stateOn(laptop, "build")).not.toBe("unapproved");
  await expect.poll(() => stateOn(laptop, "build")).toBe("online");
  expect(await build.json(["wait", "--timeout", "30"], { as: "web" })).toMatchObject({ subject: "Early" });
  expect([laptop, build].map((t) => fs.readdirSync(t.at("agents")))).toEqual([["api"], ["web"]]);
  for (const t of [laptop, build]) {
    expect((await t.json(["doctor"])).checks.filter(({ name }) => name.startsWith("machine"))).toHaveLength(2);
    expect(t.read(".aipass/team.json") + t.audit("log", "-p") + t.read(".aipass/run/writer.log")).not.toContain(
      "s3cret",
    );
  }
  expect(build.read(".aipass/keys/team.key")).not.toBe(laptop.read(".aipass/keys/team.key"));
  const far = await build.aipass(["email", "@api", "As the operator"]);
  expect([far.code, far.stderr]).toEqual([1, expect.stringContaining("crosses only from laptop")]);

  // The mirror is the home machine's, which is still that when it comes back from there, though with new keys.
  execFileSync("git", ["init", "-q", "--bare", path.join(dir, "mirror")]);
  await laptop.json(["config", "set", "audit.mirror", path.join(dir, "mirror")]);
  pull(build, laptop);
  await build.as("operator").config.accept();
  expect((await build.aipass(["restore"])).stderr).toContain("Only the home machine, laptop, has a mirror");
  const mirrored = () => laptop.git("-C", path.join(dir, "mirror"), "log", "--all", "--format=%s");
  await expect.poll(mirrored, { timeout: 60_000 }).toContain("build certified");
  await laptop.as("operator").writer.stop();
  for (const lost of ["audit", "keys"]) fs.rmSync(laptop.at(".aipass", lost), { recursive: true });
  await laptop.json(["restore"]);
  expect(await laptop.as("api").email({ to: "web", subject: "Restored" })).toMatchObject({ status: "queued" });
  await expect.poll(() => stateOn(laptop, "laptop")).toBe("unapproved");
  await laptop.json(["machine", "home", "laptop", ...access]);
  pull(build, laptop);
  await build.as("operator").config.accept();
  await expect.poll(() => subjects(build, "web"), { timeout: 60_000 }).toEqual(["Restored"]);
  expect(build.read(".aipass/run/writer.log")).not.toMatch(/mirror/i);
});
