// A real nats-server with the limits and permissions that hosted accounts have.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { drained, expectSound, joinAs, natsServer, subjects } from "../support/machines";
import { scratch, teamAt } from "../support/team";

const MIB = 1024 * 1024;

/** Its one account has the user `team`, with these permissions, and the user `admin`. */
async function serverWith(account, permissions = "{}") {
  const dir = scratch();
  const [config, passwordFile] = ["nats.conf", "password"].map((name) => path.join(dir, name));
  const users = `[{ user: team, password: pw, permissions: ${permissions} }, { user: admin, password: pw }]`;
  fs.writeFileSync(config, `accounts { A { ${account}\nusers: ${users} } }\n`);
  fs.writeFileSync(passwordFile, "pw");
  const nats = await natsServer(dir, "-c", config);
  const laptop = teamAt(path.join(dir, "laptop", "shop"));
  await laptop.json(["init"]);
  const admin = async () => {
    const connection = await connect({ servers: nats.url, user: "admin", pass: "pw", reconnect: false });
    onTestFinished(() => connection.close());
    return jetstreamManager(connection);
  };
  const home = () =>
    laptop.aipass(["machine", "home", "laptop", "--url", nats.url, "--user", "team", "--password-file", passwordFile]);
  return { dir, nats, laptop, admin, home, passwordFile };
}

async function twoMachines({ dir, laptop, home, passwordFile }) {
  expect((await home()).stdout).not.toContain("Problem");
  await laptop.as("operator").agent.add("api", { runtime: "none" });
  await laptop.as("operator").agent.add("web", { runtime: "none", host: "build" });
  return joinAs(dir, "build", laptop, { user: "team", passwordFile });
}

const problems = async (t) => (await t.as("operator").status()).problems.join("\n");
const noise = (bytes) => randomBytes(bytes / 2).toString("hex");

test.each([
  ["max_file: 1GB", 256],
  ["max_file: 5MB", 4],
  ["disk_max_stream_bytes: 2MB", 2],
])("an account that requires max_bytes, with %s, gets a stream of %i MiB", async (limit, size) => {
  const server = await serverWith(`jetstream { max_bytes_required: true, ${limit} }`);
  expect((await server.home()).stdout).not.toContain("Problem");
  const { config } = await (await server.admin()).streams.info("aipass-shop");
  expect([config.max_bytes, config.discard]).toEqual([size * MIB, "new"]);
});

test.each(["new", "old"])("a full stream that discards what is %s loses and doubles nothing", async (discard) => {
  const server = await serverWith("jetstream { max_bytes_required: true, disk_max_stream_bytes: 1MB }");
  const { laptop } = server;
  const build = await twoMachines(server);
  await (await server.admin()).streams.update("aipass-shop", { discard });
  await build.as("operator").writer.stop();
  const sent = Array.from({ length: 12 }, (_, i) => `Note ${i}`);
  for (const subject of sent) await laptop.as("api").email({ to: "web", subject, body: noise(200_000) });
  if (discard === "new") await expect.poll(() => problems(laptop)).toMatch(/takes no more for build.*stream is full/);
  await build.as("operator").writer.start();
  await drained(laptop, build);
  expect(subjects(build, "web")).toEqual(sent);
  await expect.poll(() => problems(laptop)).toBe("");
  await expectSound(laptop, build);
});

test("a message that is larger than the stream waits outside it, and goes once the limit is raised", async () => {
  const server = await serverWith("jetstream: enabled");
  const { laptop } = server;
  const build = await twoMachines(server);
  await drained(laptop, build);
  const { streams } = await server.admin();
  await streams.update("aipass-shop", { max_bytes: 2 * MIB });
  await laptop.as("api").email({ to: "web", subject: "Large", body: noise(3 * MIB) });
  await expect.poll(() => problems(laptop)).toMatch(/limit of 2 MiB.*nats stream edit aipass-shop --max-bytes/);
  expect((await streams.info("aipass-shop")).state.messages).toBe(0);
  await streams.update("aipass-shop", { max_bytes: 8 * MIB });
  await drained(laptop, build);
  expect(subjects(build, "web")).toEqual(["Large"]);
});

const ON = "jetstream: enabled";
const denied = (what, subject) => `{ ${what}: { deny: ["${subject}"] } }`;

test.each([
  { name: "a wrong password", account: ON, password: "other", says: /Authorization Violation.*--token-file/ },
  { name: "no JetStream", account: "", says: /not enabled for account.*enable JetStream/ },
  {
    name: "no storage",
    account: "jetstream { max_bytes_required: true, max_file: 1000 }",
    says: /insufficient storage.*Free some/,
  },
  {
    name: "too many streams",
    account: "jetstream { max_streams: 1 }",
    before: ({ streams }) => streams.add({ name: "other" }),
    says: /maximum number of streams.*Remove a stream/,
  },
  {
    name: "another stream on its subjects",
    account: ON,
    before: ({ streams }) => streams.add({ name: "other", subjects: ["aipass.*.to.>"] }),
    says: /subjects overlap.*whoever runs the server/,
  },
  {
    name: "too many connections",
    account: `${ON}, limits { max_connections: 1 }`,
    before: () => {},
    says: /connections.*Close other clients/,
  },
  { name: "too many subscriptions", account: `${ON}, limits { max_subscriptions: 1 }`, says: /maximum subscriptions/ },
  {
    name: "JetStream's API denied",
    account: ON,
    rights: denied("publish", "$JS.API.>"),
    says: /Publish to "\$JS.*Let this/,
  },
  {
    name: "its subjects denied",
    account: ON,
    rights: denied("publish", "aipass.>"),
    says: /Publish to "aipass.*Let this/,
  },
  { name: "answers denied", account: ON, rights: denied("subscribe", "_INBOX.>"), says: /Subscription to.*Let this/ },
])("with $name, the refusal is reported with its way out", async ({ account, rights, password, before, says }) => {
  const { laptop, home, admin, passwordFile } = await serverWith(account, rights);
  if (password) fs.writeFileSync(passwordFile, password);
  if (before) await before(await admin());
  for (const text of [(await home()).stdout, await problems(laptop)]) {
    expect(text).toMatch(says);
    expect(text).toContain("answers, but the link was refused");
    expect(text).not.toContain("can't be reached");
  }
});

test("a certificate that either side won't take, missing TLS and broken credentials each name their flag", async () => {
  const { dir, laptop, nats: plain, passwordFile } = await serverWith(ON);
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => path.join(dir, name));
  const flags = "req -x509 -newkey rsa:2048 -nodes -subj /CN=relay -addext subjectAltName=IP:127.0.0.1".split(" ");
  execFileSync("openssl", [...flags, "-keyout", key, "-out", cert], { stdio: "pipe" });
  const strict = await natsServer(scratch(), "--tlsverify", "--tlscert", cert, "--tlskey", key, "--tlscacert", cert);
  const down = async (url, access) => (await laptop.as("operator").machine.home("laptop", { url, ...access })).down;
  expect(await down(strict.url)).toMatch(/refused: self.signed.*--ca/);
  expect(await down(strict.url, { ca: cert })).toMatch(/refused.*--cert and --cert-key/);
  expect(await down(plain.url, { ca: cert })).toMatch(/refused.*Turn on TLS/);
  expect(await down(plain.url, { creds: passwordFile })).toMatch(/refused.*valid --creds/);
  expect(await down(strict.url, { ca: cert, cert, certKey: key })).toBe(null);
});

test("a sender hears that the link was refused, and that the relay can't be reached only once it is off", async () => {
  const { laptop, home, nats } = await serverWith("");
  await home();
  await laptop.as("operator").agent.add("web", { runtime: "none", host: "build" });
  const send = () => laptop.as("operator").email({ to: "web", subject: "Hello" });
  expect(await send()).toMatchObject({ status: "queued", reason: "the link to the relay was refused" });
  await nats.kill();
  await expect.poll(() => problems(laptop)).toContain("can't be reached");
  expect((await send()).reason).toBe("the relay can't be reached");
});
