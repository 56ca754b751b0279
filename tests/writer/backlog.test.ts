import fs from "node:fs";
import { expect, test } from "vitest";
import { leave } from "../../src/client/outbox";
import { readTeam } from "../../src/team/team";
import { fakeClock, MINUTE } from "../support/clock";
import { teamOfCommands } from "../support/waking";

const api = { as: "api" };
const inbox = async (t) => (await t.json(["inbox", "@web", "--limit", "0"])).map(({ subject }) => subject).reverse();
const backlogs = async (t) => (await t.json(["status"])).problems.filter((problem) => problem.includes("backlog"));

test("1,100 files that were written while the writer was off all arrive, in order, and hold up nobody", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const setClock = await fakeClock(t);
  const subjects = Array.from({ length: 1100 }, (_, i) => `Number ${i}`);
  for (const [i, subject] of subjects.entries()) {
    const [file, written] = [t.outbox("api", `${i}.md`), (Date.now() - (1100 - i) * MINUTE) / 1000];
    t.put(file, `---\nto: web\nsubject: ${subject}\n---\n`);
    fs.utimesSync(file, written, written);
  }
  await setClock(0);
  await expect.poll(() => backlogs(t)).toEqual([expect.stringMatching(/^api's .* 1000 a minute/)]);
  expect((await t.json(["status"])).agents.map(({ queued }) => queued)).toEqual([100, 0]);

  const [found] = await t.json(["search", "999"], api);
  expect((await t.json(["view", found.id], api)).subject).toBe("Number 999");
  expect((await t.json(["email", "@api", "From another"], { as: "web" })).status).toBe("delivered");
  expect((await t.aipass(["email", "@web", "Live"], api)).stderr).toContain("limits.mailPerMinute");
  leave({ team: readTeam(t.root), name: "api" }, "guard", { tool: "Write", why: "", owner: "web", target: "a" });
  await expect.poll(() => t.commits("guard")).toHaveLength(1);
  expect(t.files("web")).toHaveLength(1000);

  await setClock(2 * MINUTE);
  await expect.poll(() => fs.readdirSync(t.outbox("api"))).toEqual([]);
  await expect.poll(() => backlogs(t)).toEqual([]);
  expect([await inbox(t), t.commits("refused")]).toEqual([subjects, []]);
});

test("queued mail and errors wait for the limit, and so does a close that was queued after them", async () => {
  const t = await teamOfCommands({ api: {}, web: {} }, { mailPerMinute: 2 });
  const { id } = await t.as("web").dispatch({ to: "api", subject: "Work" });
  const setClock = await fakeClock(t);
  await t.withoutWriter(async () => {
    for (const subject of ["1", "2"]) await t.json(["email", "@web", subject], api);
    await t.json(["reply", id, "Done"], api);
    await t.json(["close", id], api);
    for (let n = 0; n < 3; n++) await t.json(["errors", "report"], { ...api, input: "Error: it broke" });
  });
  const done = () => ["close", "errors", "refused"].map((type) => t.commits(type).length);
  await setClock(0);
  await expect.poll(() => backlogs(t)).toHaveLength(1);
  expect([await inbox(t), done()]).toEqual([
    ["1", "2"],
    [0, 0, 0],
  ]);
  await setClock(2 * MINUTE);
  await expect.poll(done).toEqual([1, 2, 0]);
  await setClock(4 * MINUTE, { restart: true });
  await expect.poll(done).toEqual([1, 3, 0]);
  expect(await inbox(t)).toEqual(["1", "2", "Re: Work"]);
});
