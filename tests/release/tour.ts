// Takes one team through every command and every kind of event, as a user would, and notes what `--json` printed.
import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { writeInstall } from "../import/fixture";
import { fakeClock, HOUR } from "../support/clock";
import { drained, natsServer, pull, stateOn } from "../support/machines";
import { emptyProject } from "../support/project";
import { fire, write } from "../support/session";
import { scratch, teamAt } from "../support/team";
import { ANSWER, atRest, HOLD } from "../support/waking";

async function setUp({ t, say }) {
  await say("init");
  await say("agent add", "api", "--role", "Keeps the API");
  for (const name of ["web", "spare"]) await say("agent add", name, "--runtime", "none");
  for (const name of ["dev", "rev"]) await say("agent add", name, "--worktree", "--runtime", "none");
  await say("agent add", "bot", "--command", ANSWER);
  await say("agent add", "slow", "--command", `aipass lock acquire build; ${HOLD}`);
  await say("agent set", "spare", "--role", "developer");
  await say("agent list");
  await say("config set", "limits.retrySeconds", "600");
  await say("config get");
  t.editConfig((config) => Object.assign(config, { env: ["CI"] }));
  await say("config accept");
  await say("config unset", "env");
}

async function damage({ t, say }) {
  await say("keys rotate", "web");
  await say("keys revoke", "spare");
  await say("keys list");
  await say("writer stop");
  t.audit("update-ref", "HEAD", t.audit("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "unsigned").trim());
  await say("writer start");
  await say("pause");
  await say("writer stop");
  t.audit("update-ref", "HEAD", "HEAD^");
  t.audit("reflog", "expire", "--expire=now", "--all");
  t.audit("gc", "--prune=now");
  fs.rmSync(t.at(".git/aipass-backup"), { recursive: true });
  await say("keys accept");
  t.put(".aipass/mail/web/new/planted.md", "planted");
  await expect.poll(() => t.commits("tamper")).toHaveLength(1);
  await say("keys rotate", "team");
}

async function mail({ t, say, as }) {
  const [api, web] = [as("api"), as("web")];
  t.put("agents/api/log.txt", "attached\n");
  const sent = await api("email", "@web", "Café 日本語", "Body\r\n", "--attach", "log.txt", "--priority", "high");
  await web("inbox");
  await web("view", sent.id);
  await web("reply", sent.id, "Thanks");
  await web("thread", sent.id);
  await api("close", (await api("wait")).id);
  await api("sent");
  for (const command of ["whoami", "contacts", "log"]) await api(command);
  await api("search", "日本語");
  await api("owner", "../web");
  t.put(t.outbox("web", "bad.md"), "no header");
  const bug = await api("bug", "@web", "Totals are wrong", "--where", "../web");
  await web("pushback", bug.id, "Which totals?");
  await web("close", bug.id, "--fixed", "abc123");
  await api("brief", "@web", "Add a flag", "--where", "../web", "--done", "It is there");
  await api("bugs");

  await say("agent set", "web", "--trust", "bypass");
  const held = [await api("email", "@web", "Held"), await api("email", "@web", "Held too")];
  await say("held");
  await say("approve", held[0].id);
  await say("reject", held[1].id, "No");
  await say("agent set", "web", "--trust", "sandbox");
  await say("import", writeInstall(t.at("../old")));
}

async function wakes({ t, say, as }) {
  const web = as("web");
  await say("allow", "@api", "agents/web");
  await say("guard explain", "rm ../bot/x", "--agent", "api");
  await write(t, "api", "agents/bot/x");
  await say("pause");
  await web("dispatch", "@bot", "Work");
  await say("resume");
  await web("ask", "@bot", "Is it up?");
  await web("dispatch", "@slow", "Take your time");
  await expect.poll(() => t.commits("lock")).toHaveLength(1);
  await say("config set", "limits.leaseMinutes", "0.001");
  await expect.poll(() => t.commits("renew").length).toBeGreaterThan(0);
  await say("config set", "limits.leaseMinutes", "0");
  await say("stop", "@slow");

  await fire(t, "api", "SessionStart", { source: "startup" });
  for (const [i, ending] of ["Stop", "StopFailure"].entries()) {
    await web("dispatch", "@api", `Ends in ${ending}`);
    await expect.poll(async () => (await fire(t, "api", "FileChanged")).code).toBe(2);
    await fire(t, "api", ending);
    await expect.poll(() => t.commits(i ? "unheard" : "heard").length).toBeGreaterThan(0);
  }
  await say("stop", "@api");
  await fire(t, "api", "SessionEnd");
  await say("wake", (await web("dispatch", "@spare", "Nobody is there")).id, "--drop");
  await say("wake", (await web("dispatch", "@spare", "Nor now")).id);
  await say("schedule add", "@bot", "Once", "--at", "0s");
  const { id } = await say("schedule add", "@bot", "Mornings", "Body", "--cron", "0 9 1 1 *");
  await say("schedule add", "@bot", "Yearly", "--every", "365d", "--if", "false");
  await say("schedule list");
  await say("schedule remove", id);
  await say("writer install");
  await say("writer uninstall");
  await atRest(t);
  await say("runs");
}

async function errors({ say, as }) {
  await say("errors watch", "@web");
  await say("errors unwatch", "@web");
  await say("config set", "errors.stormErrors", "1");
  for (const input of ["Error: the disk is full\n", "TypeError: x is not a function\n"])
    await as("web", { input })("errors report");
  await as("web", { input: "Error: 42\n" })("errors fingerprint");
  const [{ id }] = await say("errors list");
  for (const step of ["show", "mute", "unmute", "resolve"]) await say(`errors ${step}`, id);
}

async function work({ t, say, as }) {
  const [dev, rev] = [as("dev"), as("rev")];
  await say("task add", "Change a", "The brief", "--priority", "high");
  await say("task add", "Then b", "--after", "t1");
  await dev("next");
  await dev("task claim", "t1");
  await dev("task release", "t1");
  await say("task assign", "t1", "@dev");
  await dev("task block", "t1", "No access");
  await dev("task unblock", "t1");
  await dev("task claim", "t1");
  await say("task set", "t1", "--priority", "urgent");
  await rev("task comment", "t1", "Mind the tests");
  t.commit("dev", { "a.txt": "two\n" });
  await dev("task review", "t1", "@rev");
  await rev("task reject", "t1", "Once more");
  const commit = t.commit("dev", { "a.txt": "three\n" });
  await dev("task review", "t1");
  await rev("task checkout", "t1");
  await rev("task approve", "t1", commit);
  await say("task merge", "t1");
  await say("task show", "t1");
  await say("task list");
  await dev("task claim", "t2");
  await dev("task done", "t2");
  await say("task cancel", (await say("task add", "For any", "--role", "developer")).id);
  await say("task cancel", (await say("task add", "Never")).id);
  await say("config set", "landing.check", "true");
  const { id } = await dev("task claim", (await say("task add", "Lands")).id);
  const next = t.commit("dev", { "b.txt": "" });
  await dev("task review", id, "@rev");
  await rev("task approve", id, next);
  await expect.poll(() => t.commits("land").at(-1)).toContain(id);
  await say("task diff", id);
  t.git("init", "-q", "--bare", "../project.git");
  t.git("remote", "add", "origin", t.at("../project.git"));
  await say("task publish");
  await say("task merge", id);
  await dev("lock acquire", "staging");
  await dev("lock list");
  await dev("lock release", "staging");
}

async function knowledge({ t, say, as }) {
  const [dev, rev] = [as("dev"), as("rev")];
  await dev("remember", "Tests need a database");
  await as("api")("remember", "The port is 8080");
  await dev("forget", (await dev("remember", "Not so")).id);
  const propose = async (text) =>
    (await dev("lesson propose", text, "--evidence", "It failed twice", "--for", "team")).id;
  const [kept, old, wrong] = [await propose("Vacuum first"), await propose("Use port 80"), await propose("Skip tests")];
  for (const id of [kept, old]) await rev("lesson accept", id, "True");
  await rev("lesson reject", wrong, "No");
  await say("lesson retire", old, "Outdated");
  await say("lesson show", kept);
  await say("lesson list");
  const changes = [
    await dev("role propose", "May bump versions", "--reason", "Saves a turn"),
    await dev("role propose", "May deploy", "--reason", "Faster"),
  ];
  await say("role list");
  await say("role show", changes[0].id);
  await say("role apply", changes[0].id);
  await say("role reject", changes[1].id, "No");
  await say("pack export", t.at("../pack"));
}

async function machines({ t, say, as, dir }) {
  const nats = await natsServer(dir);
  const far = teamAt(path.join(dir, "far", "shop"));
  await say("machine home", "laptop", "--url", nats.url);
  await say("agent add", "db", "--host", "build", "--runtime", "none");
  pull(far, t);
  await say("machine approve", (await as("operator", {}, far)("machine join", "build")).request);
  await expect.poll(() => stateOn(t, "build")).toBe("online");
  const there = far.as("operator");
  await there.keys.rotate("team");
  await far.as("db").email({ to: "web", subject: "From afar" });
  await there.agent.set("db", { trust: "bypass" });
  const { id } = await t.as("web").email({ to: "db", subject: "Held there" });
  await expect.poll(() => there.held()).toHaveLength(1);
  await there.approve(id);
  await far.as("db").view(id);
  await there.agent.set("db", { trust: "sandbox" });
  await there.agent.add("stranger", { host: "build", runtime: "none" });
  await far
    .as("stranger")
    .email({ to: "web", subject: "Unknown at home" })
    .catch(() => {});
  // The home machine never had this message, so its being closed changes nothing there.
  const local = await far.as("stranger").email({ to: "db", subject: "Local" });
  await there.agent.set("stranger", { host: "laptop" });
  await far.as("db").close(local.id);
  await expect.poll(() => t.commits("relay-skipped")).toHaveLength(1);
  await drained(t, far);
  await say("machine list");
  await say("machine revoke", "build");
}

async function looking({ t, say, as, dir, note }) {
  await say("agent remove", "spare");
  await atRest(t);
  for (const command of ["status", "digest", "sound", "repair", "verify"]) await say(command);
  note("doctor", JSON.parse((await t.aipass(["doctor", "--json"])).stdout));
  note("an error", JSON.parse((await t.aipass(["view", "zzzz", "--json"])).stdout));
  const monitor = t.aipass(["monitor", "--event", "mail", "--json"]);
  const line = await new Promise((resolve) => monitor.child.stdout.once("data", resolve));
  monitor.child.kill();
  note("monitor", JSON.parse(String(line).split("\n")[0]));

  const mirror = path.join(dir, "mirror.git");
  t.git("init", "-q", "--bare", mirror);
  await say("config set", "audit.mirror", mirror);
  await expect.poll(() => t.git("-C", mirror, "for-each-ref")).toContain("main");
  await say("config unset", "audit.mirror");
  const restored = teamAt(path.join(dir, "restored", "shop"));
  fs.cpSync(t.at(".git"), restored.at(".git"), {
    recursive: true,
    filter: (file) => !/\.git\/(worktrees|aipass)/.test(file),
  });
  await as("operator", {}, restored)("restore", mirror);
  await as("operator", {}, restored)("uninstall");
}

async function clock({ t, say }) {
  const setClock = await fakeClock(t);
  await setClock(HOUR);
  await say("email", "@api", "From an hour ahead");
  await setClock(0);
}

/** Gives the team, and for each command all that it printed. */
export async function tour() {
  const dir = scratch();
  const t = emptyProject({ "a.txt": "one\n" }, teamAt(path.join(dir, "home", "shop")));
  const printed = {};
  const note = (command, value) => {
    printed[command] = [...(printed[command] ?? []), value];
    return value;
  };
  const as =
    (who, options = {}, team = t) =>
    async (command, ...args) =>
      note(command, await team.json([...command.split(" "), ...args], { as: who, ...options }));
  const guide = { t, dir, as, say: as("operator"), note };
  for (const leg of [setUp, damage, mail, wakes, errors, work, knowledge, machines, looking, clock]) await leg(guide);
  return { t, printed };
}
