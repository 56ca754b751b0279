// What someone who controls the relay, or one of the machines, can't do.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect, headers } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { splitSigned } from "../../src/audit/commit";
import { keyFromLine, parsePrivateKey } from "../../src/base/openssh";
import { decrypt, encrypt } from "../../src/features/relay/age";
import { pack, unpack } from "../../src/features/relay/envelope";
import { loadOrCreateKey, loadOrCreateSigner } from "../../src/team/keys";
import { drained, expectSound, joinAs, stateOn, subjects, threeMachines } from "../support/machines";

const TO_BUILD = "aipass.shop.to.build.laptop";
const refusals = (t) => t.commits("relay-refused").map((line) => line.replace(/^.*?: .*?: /, ""));

async function tap({ url }) {
  const nats = await connect({ servers: url });
  onTestFinished(() => nats.close());
  const seen = [];
  nats.subscribe(TO_BUILD, { callback: (_, { data }) => seen.push(Buffer.from(data)) });
  await nats.flush();
  const purge = async (filter) => (await jetstreamManager(nats)).streams.purge("aipass-shop", { filter });
  return {
    seen,
    purge,
    publish: (bytes, options, subject = TO_BUILD) => jetstream(nats).publish(subject, bytes, options),
  };
}

function sign(keys, bytes) {
  const teamKey = loadOrCreateKey(path.join(keys, "team.key"), "shop");
  return loadOrCreateSigner(path.join(keys, "aipass.key"), "aipass@shop", teamKey).sign(bytes);
}

const replaced = (bytes, from, to) => Buffer.from(bytes.toString("latin1").replace(from, to), "latin1");

const outside = (envelope) => unpack(envelope.subarray(envelope.indexOf("\n") + 1));

/** What is sealed in an envelope for this machine. */
const inside = async (envelope, t) =>
  Buffer.from(await decrypt(parsePrivateKey(t.read(".aipass/keys/team.key")), outside(envelope).parts.at(-1)));

async function holding(envelopes, t, text) {
  for (const envelope of envelopes) if ((await inside(envelope, t)).includes(text)) return envelope;
}

/** The same envelope, edited, and signed with the keys in this folder. */
function resigned(envelope, keys, edit = (it) => it, v = 2) {
  const before = outside(envelope);
  const { parts, ...head } = edit({ ...before.head, parts: before.parts });
  const signed = pack({ ...head, v }, parts);
  return Buffer.concat([Buffer.from(`${sign(keys, signed).replace(/-----.*-----|\n/g, "")}\n`), signed]);
}

/** The same envelope, with its commit edited and signed too. */
async function recommitted(envelope, keys, recipient, from, to) {
  const { head, parts } = unpack(await inside(envelope, recipient));
  const text = replaced(splitSigned(parts[1]).signed, from, to);
  parts[1] = replaced(text, "\n\n", `\ngpgsig ${sign(keys, text).trim().replaceAll("\n", "\n ")}\n\n`);
  const sealed = await encrypt(keyFromLine(outside(envelope).head.input.key), pack(head, parts));
  return resigned(envelope, keys, (it) => ({ ...it, parts: [sealed] }));
}

const storeOf = ({ store }) =>
  Buffer.concat(
    fs
      .readdirSync(store, { recursive: true, withFileTypes: true })
      .flatMap((it) => (it.isFile() ? [fs.readFileSync(path.join(it.parentPath, it.name))] : [])),
  );

test("the relay sees and stores no subject, body, attachment, task or agent's name", async () => {
  const { nats, laptop, build, lab } = await threeMachines();
  const spy = await connect({ servers: nats.url });
  onTestFinished(() => spy.close());
  const heard = [];
  spy.subscribe(">", { callback: (_, { data }) => heard.push(Buffer.from(data)) });
  await spy.flush();
  const words = Array.from({ length: 5 }, () => randomBytes(8).toString("hex"));
  const [subject, body, attachment, title, comment] = words;
  const { id } = await lab.as("db").task.add(title);
  await lab.as("db").task.comment(id, comment);
  await build.as("operator").writer.stop();
  laptop.put("agents/api/a.txt", attachment);
  const { machines } = await laptop.as("api").email({ to: "web", subject, body, attach: ["a.txt"] });
  await expect.poll(async () => (await laptop.as("api").sent())[0].state).toBe("relayed");
  await expect.poll(() => storeOf(nats).includes("age-encryption.org/v1")).toBe(true);
  const stored = storeOf(nats);
  await build.as("operator").writer.start();
  await expect.poll(() => subjects(build, "web")).toEqual([subject]);
  const all = Buffer.concat([stored, ...heard]);
  expect([Object.keys(machines), [...words, '"web"', '"db"'].filter((word) => all.includes(word))]).toEqual([
    ["web"],
    [],
  ]);
});

test("plain text that an earlier version left with the relay is erased, and its mail arrives sealed", async () => {
  const { nats, laptop, build } = await threeMachines({}, ["build"]);
  const relay = await tap(nats);
  await build.as("operator").writer.stop();
  await laptop.as("api").email({ to: "web", subject: "Across the upgrade" });
  await expect.poll(async () => (await laptop.as("api").sent())[0].state).toBe("relayed");
  await laptop.as("operator").writer.stop();
  const envelope = await holding(relay.seen, build, "Across the upgrade");
  const plain = await inside(envelope, build);
  await relay.purge(TO_BUILD);
  await relay.publish(
    resigned(envelope, laptop.at(".aipass/keys"), (it) => ({ ...it, type: "commits", parts: [plain] }), 1),
  );
  await expect.poll(() => storeOf(nats).includes("Across the upgrade")).toBe(true);
  await laptop.as("operator").writer.start();
  await expect.poll(() => storeOf(nats).includes("Across the upgrade")).toBe(false);
  await build.as("operator").writer.start();
  await expect.poll(() => subjects(build, "web")).toEqual(["Across the upgrade"]);
  expect(refusals(build)).toEqual([]);
});

test("what is forged, changed, replayed, misdirected or too large is refused and recorded", async () => {
  const { dir, nats, laptop, build, lab } = await threeMachines();
  const relay = await tap(nats);
  await laptop.as("api").email({ to: "web", subject: "True", body: "pay 10" });
  const envelope = await holding(relay.seen, build, "pay 10");
  const claiming = (from) => (request) => ({ ...request, input: { ...request.input, from } });

  await relay.publish(resigned(envelope, path.join(dir, "outsider")));
  await relay.publish(resigned(envelope, path.join(dir, "outsider"), claiming("attic")));
  await relay.publish(resigned(envelope, lab.at(".aipass/keys")));
  await relay.publish(replaced(envelope, '"at":1', '"at":2'));
  await relay.publish("rubbish");
  await relay.publish(envelope);
  for (let part = 1; part <= 50; part++) {
    const head = headers();
    head.set("Aipass-Part", `${part}/50`);
    await relay.publish(Buffer.alloc(1_000_000), { headers: head }, "aipass.shop.to.build.attic");
  }
  await relay.publish(envelope, {}, "aipass.shop.to.lab.laptop");
  await expect
    .poll(() => refusals(build))
    .toEqual([
      "it was not signed by laptop's writer",
      "attic is not an approved machine",
      "it was not signed by laptop's writer",
      "its signature is not good",
      "its signature is not good",
      "1 commit that had come before",
      "it is too large",
    ]);
  await expect.poll(() => refusals(lab)).toEqual(["it is for another machine"]);
  expect((await laptop.as("api").email({ to: "web", subject: "Still works" })).status).toBe("delivered");
  expect([subjects(build, "web"), subjects(build, "operator")]).toEqual([
    ["True", "Still works"],
    ["Refused from the relay"],
  ]);

  // What a newer version sends is not settled: the second time, it is not known as having come before.
  expect(String(envelope)).toMatch(
    /^[\w+/=]+\n\{"v":2,"id":"\w+","type":"sealed","input":\{"team":"shop","from":"laptop","to":"ssh-ed25519 \S+","key":"ssh-ed25519 \S+","at":\d+,"rotations":0\},"parts":\[\d+\]\}\nage-encryption.org\/v1\n/,
  );
  await expect(inside(envelope, lab)).rejects.toThrow("no identity matched");
  const [keys, before] = [laptop.at(".aipass/keys"), refusals(build).length];
  const newer = [
    resigned(envelope, keys, undefined, 3),
    await recommitted(envelope, keys, build, '{"v":1', '{"v":2'),
    await recommitted(envelope, keys, build, '"type":"mail"', '"type":"poll"'),
  ];
  for (const bytes of [...newer, ...newer]) await relay.publish(bytes);
  await expect
    .poll(() => refusals(build).slice(before))
    .toEqual(Array(6).fill(expect.stringContaining("newer aipass-mail, and waits with its sender")));

  // A machine that is on the team can't speak for another's agent.
  await lab.as("operator").agent.set("api", { host: "lab" });
  await expect(lab.as("api").email({ to: "web", subject: "As api" })).rejects.toThrow(
    "api belongs to laptop, not to lab",
  );
  await expect(lab.as("api").task.add("As api")).rejects.toThrow("api belongs to laptop, not to lab");
  expect([subjects(build, "web").length, subjects(lab, "api")]).toEqual([2, ["Not delivered: As api"]]);
  await expectSound(laptop, build, lab);
});

test("keys are rotated on any machine; a revoked agent or machine is believed nowhere", async () => {
  const { dir, nats, laptop, build, lab } = await threeMachines();
  const relay = await tap(nats);
  const stolen = path.join(dir, "stolen");
  fs.cpSync(laptop.at(".aipass/keys"), stolen, { recursive: true });
  for (const t of [laptop, lab]) await t.as("operator").keys.rotate("team");
  await laptop.as("api").email({ to: "web", subject: "Rotated at home" });
  await lab.as("db").email({ to: "web", subject: "Rotated in the lab" });
  await expect.poll(() => subjects(build, "web")).toEqual(["Rotated at home", "Rotated in the lab"]);
  const envelope = await holding(relay.seen, build, "Rotated at home");
  await relay.publish(
    resigned(envelope, stolen, ({ input, parts, ...rest }) => ({
      ...rest,
      input: { ...input, rotations: 0 },
      parts: parts.slice(1),
    })),
  );
  await expect.poll(() => refusals(build)).toEqual(["it was signed with a key that laptop has replaced"]);

  await laptop.as("operator").keys.revoke("db");
  await expect.poll(() => lab.commits("machines").at(-1)).toContain("db's key revoked");
  await expect(lab.as("db").email({ to: "web", subject: "Revoked" })).rejects.toThrow("db's key is revoked");
  await laptop.as("operator").keys.rotate("db");
  await expect.poll(() => lab.commits("machines").at(-1)).not.toContain("revoked");
  await expect.poll(() => build.commits("machines").at(-1)).not.toContain("revoked");
  await lab.as("db").email({ to: "web", subject: "Back" });
  await expect.poll(() => subjects(build, "web").at(-1)).toBe("Back");

  // The lab's writer is off when it is revoked, and its word is taken from the relay: it goes on as if nothing had happened.
  const deaf = async (revoke, news) => {
    await drained(laptop, build, lab);
    await lab.as("operator").writer.stop();
    await revoke();
    await expect.poll(() => build.commits("machines").at(-1)).toContain(news);
    await laptop.as("operator").writer.stop();
    await relay.purge("aipass.shop.to.lab.*");
    await lab
      .as("db")
      .email({ to: "web", subject: news })
      .catch(() => {});
  };
  await deaf(() => laptop.as("operator").keys.revoke("db"), "db's key revoked");
  await expect.poll(() => refusals(build).at(-1)).toBe("db's key is revoked");
  await laptop.as("operator").keys.rotate("db");
  await deaf(() => laptop.as("operator").machine.revoke("lab"), "lab revoked");
  await expect.poll(() => refusals(build).at(-1)).toBe("lab is revoked");
  expect(subjects(build, "web")).toHaveLength(3);
  expect(await build.as("web").email({ to: "db", subject: "For the new lab" })).toMatchObject({
    reason: "lab is revoked",
  });

  // A machine that takes its place gets what waited, and nothing old.
  await lab.as("operator").writer.stop();
  const next = await joinAs(path.join(dir, "again"), "lab", laptop);
  await expect.poll(() => subjects(next, "db")).toEqual(["For the new lab"]);
  await expect.poll(() => stateOn(build, "lab")).toBe("online");

  // One that hears of its revocation falls silent, so nothing of its is refused.
  await drained(laptop, build, next);
  const before = refusals(laptop);
  await laptop.as("operator").machine.revoke("build");
  await expect.poll(() => stateOn(build, "build")).toBe("revoked");
  await expectSound(laptop, build, next);
  expect(refusals(laptop)).toEqual(before);
});
