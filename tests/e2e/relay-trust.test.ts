// What someone who controls the relay, or one of the machines, can't do.
import fs from "node:fs";
import path from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect, headers } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { splitSigned } from "../../src/audit/commit";
import { decodeRequest, encodeRequest } from "../../src/message/request";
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

/** The same envelope, edited, and signed with the keys in this folder. */
function resigned(envelope, keys, edit = (request) => request, version = 1) {
  const request = encodeRequest(edit(decodeRequest(envelope.subarray(envelope.indexOf("\n") + 1))));
  const signed = replaced(request, /^\{"v":1/, `{"v":${version}`);
  return Buffer.concat([Buffer.from(`${sign(keys, signed).replace(/-----.*-----|\n/g, "")}\n`), signed]);
}

/** The same envelope, with its commit edited and signed too. */
function recommitted(envelope, keys, from, to) {
  return resigned(envelope, keys, ({ parts: [body, commit, ...files], ...rest }) => {
    const text = replaced(splitSigned(commit).signed, from, to);
    const signed = replaced(text, "\n\n", `\ngpgsig ${sign(keys, text).trim().replaceAll("\n", "\n ")}\n\n`);
    return { ...rest, parts: [body, signed, ...files] };
  });
}

test("what is forged, changed, replayed, misdirected or too large is refused and recorded", async () => {
  const { dir, nats, laptop, build, lab } = await threeMachines();
  const relay = await tap(nats);
  await laptop.as("api").email({ to: "web", subject: "True", body: "pay 10" });
  const envelope = relay.seen.find((bytes) => bytes.includes("pay 10"));
  const claiming = (from) => (request) => ({ ...request, input: { ...request.input, from } });

  await relay.publish(resigned(envelope, path.join(dir, "outsider")));
  await relay.publish(resigned(envelope, path.join(dir, "outsider"), claiming("attic")));
  await relay.publish(resigned(envelope, lab.at(".aipass/keys")));
  await relay.publish(replaced(envelope, "pay 10", "pay 99"));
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
    /^[\w+/=]+\n\{"v":1,"id":"\w+","type":"commits","input":\{"team":"shop","from":"laptop","to":"ssh-ed25519 \S+","at":\d+,"rotations":0\},"parts":\[\d+,\d+,\d+\]\}\n\[\{"after":[^,]+,"files":2\}\]tree /,
  );
  const [keys, before] = [laptop.at(".aipass/keys"), refusals(build).length];
  const newer = [
    resigned(envelope, keys, undefined, 2),
    recommitted(envelope, keys, '{"v":1', '{"v":2'),
    recommitted(envelope, keys, '"type":"mail"', '"type":"poll"'),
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
  const envelope = relay.seen.find((bytes) => bytes.includes("Rotated at home"));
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
