// A machine's project is copied, or put back from a backup.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { drained, expectSound, subjects, threeMachines } from "../support/machines";
import { teamAt } from "../support/team";

function copyOf(t, root) {
  const copy = teamAt(root);
  execFileSync("cp", ["-a", `${t.root}/.`, root]);
  return copy;
}

const numbered = (n) => Array.from({ length: n }, (_, i) => `Mail ${i}`);

async function sendAll(laptop, all) {
  for (const subject of all) expect((await laptop.as("api").email({ to: "web", subject })).status).toBe("delivered");
}

test("a copy reads its mail, stays off the relay, and becomes a team on one machine", async () => {
  const { dir, laptop, build } = await threeMachines({}, ["build"]);
  await sendAll(laptop, ["Before"]);
  const copy = copyOf(build, path.join(dir, "copy", "shop"));
  expect(await copy.json(["search", "Before"])).toHaveLength(1);
  await sendAll(laptop, numbered(6));
  expect([subjects(build, "web"), subjects(copy, "web")]).toEqual([["Before", ...numbered(6)], ["Before"]]);
  for (const args of [
    ["join", "build"],
    ["home", "build"],
  ])
    expect((await copy.aipass(["machine", ...args])).stderr).toContain("This is a copy of the team in");

  expect((await copy.aipass(["init"])).stdout).toContain("of its own");
  await copy.json(["search", "Before"]);
  await sendAll(laptop, ["After"]);
  expect([subjects(build, "web").length, subjects(copy, "web")]).toEqual([8, ["Before"]]);
  expect((await laptop.as("operator").status()).problems).toEqual([]);
  await expectSound(laptop, build, copy);
});

test("a copy that can't see its original, as on another computer, leaves the relay to the writer that was first", async () => {
  const { dir, laptop, build } = await threeMachines({}, ["build"]);
  const copy = copyOf(build, path.join(dir, "copy", "shop"));
  const place = ".aipass/audit/.git/aipass/place.json";
  copy.put(place, JSON.stringify({ ...JSON.parse(copy.read(place)), root: copy.root }));
  await copy.as("operator").writer.start();
  await expect
    .poll(async () => String((await copy.as("operator").status()).problems))
    .toContain("Another writer was on the relay as build first");
  await sendAll(laptop, numbered(6));
  expect([subjects(build, "web"), subjects(copy, "web")]).toEqual([numbered(6), []]);
});

test.each(["build", "laptop"])(
  "%s, put back from an older backup, gets the mail that it missed and is told the rest",
  async (name) => {
    const machines = await threeMachines({}, ["build"]);
    const [t, reader] = [machines[name], name === "build" ? "web" : "api"];
    const [other, sender] = name === "build" ? [machines.laptop, "api"] : [machines.build, "web"];
    const send = (subject) => other.as(sender).email({ to: reader, subject });
    await send("Kept");
    await drained(t, other);
    await t.as("operator").writer.stop();
    const backup = copyOf(t, path.join(machines.dir, "backup", "shop"));
    await t.as("operator").writer.start();
    const closed = await send("Closed");
    await send("Missed");
    await expect.poll(() => subjects(t, reader)).toEqual(["Kept", "Closed", "Missed"]);
    await t.as(reader).close(closed.id);
    await expect.poll(async () => (await other.as(sender).sent())[1].state).toBe("done");

    await t.as("operator").writer.stop();
    fs.rmSync(t.root, { recursive: true });
    fs.renameSync(backup.root, t.root);
    await t.as("operator").writer.start();
    await expect.poll(() => subjects(t, reader)).toEqual(["Kept", "Missed"]);
    expect(t.files(reader, "done")).toHaveLength(1);
    await send("Later");
    await t.as(reader).email({ to: sender, subject: "Back" });
    await expect.poll(() => subjects(t, reader)).toEqual(["Kept", "Missed", "Later"]);
    await expect.poll(() => subjects(other, sender)).toEqual(["Back"]);
    await drained(t, other);
    expect(subjects(t, "operator")).toEqual([`${name} lacks part of its history`]);
    await expectSound(t, other);
  },
);
