import { expect, test } from "vitest";
import { ANSWER, atRest, teamOfCommands } from "../support/waking";

test("--if runs in the recipient's sandbox, and any exit but 0 wakes nobody", async () => {
  const t = await teamOfCommands({ api: {}, web: ANSWER });
  const line = "touch asked; touch ../api/stray; test -e go";
  const { id } = await t.json(["schedule", "add", "@web", "Look $(here)", "The body", "--every", "1s", "--if", line]);
  await expect.poll(async () => (await t.operator.schedule.list())[0].last?.outcome).toBe("--if exited with 1");
  expect([t.starts(), t.read("agents/web/asked")]).toEqual([[], ""]);
  expect(() => t.read("agents/api/stray")).toThrow("ENOENT");
  t.put("agents/web/go", "");
  await expect.poll(() => t.subjects("operator")).toContain("Re: Look $(here)");
  expect((await t.aipass(["schedule", "list"])).stdout).toMatch(/operator +web .* every 1s +Look \$\(here\)/);
  await t.json(["schedule", "remove", id.slice(-8)]);
  await atRest(t);
  expect(await t.operator.verify()).toMatchObject({ ok: true });
});

test("times are read as people type them, and one that was missed is made up", async () => {
  const t = await teamOfCommands({ web: ANSWER });
  const add = (...timing) =>
    t.aipass(["schedule", "add", "@web", "S", ...timing, "--json"], { env: { TZ: "Asia/Tokyo" } });
  const next = async (...timing) => JSON.parse((await add(...timing)).stdout).next;
  expect(await next("--at", "2099-01-04 9:00")).toBe("2099-01-04T00:00:00.000Z");
  expect([await next("--at", "9:30"), await next("--cron", "30 9 * * *")]).toEqual(
    Array(2).fill(expect.stringContaining("T00:30:00")),
  );
  for (const time of ["2020-01-01", "soon", "9", "2099-02-30", "99999999w"])
    expect((await add("--at", time)).code).toBe(2);
  await add("--at", "2s");
  await t.operator.writer.stop();
  await new Promise((resolve) => setTimeout(resolve, 2100));
  await t.operator.writer.start();
  await expect.poll(t.starts).toEqual(["web"]);
});
