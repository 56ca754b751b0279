// The morning's job, in the browser alone.
import fs from "node:fs";
import { launch } from "puppeteer-core";
import { expect, onTestFinished, test, vi } from "vitest";
import { openPage } from "../support/browser";
import { landingTeam } from "../support/landing";
import { servePage } from "../support/page";
import { scratch } from "../support/team";

vi.setConfig({ testTimeout: 180_000 });

const HOSTILE = "<img src=x onerror=window.ran=1>";

test("a task is read, sent back, approved, published and merged, and never at a commit that wasn't shown", async () => {
  const t = await landingTeam({ check: `sh check.sh && echo '${HOSTILE}'` });
  const { page, seen, go, press, confirm, sees, expectAccessible } = await openPage(t);
  const large = Array.from({ length: 500 }, (_, i) => `line ${i}\n`).join("");
  await t.submit(
    { "title.txt": `one\n${HOSTILE}\n`, [`lib/${HOSTILE}`]: "x\n", "lib/large": large, "lib/binary": "a\0hidden" },
    { body: "The brief" },
  );
  await go("tasks/t1");
  await page.locator(".diff .added").getByText(`+${HOSTILE}`).waitFor();
  expect(await page.locator("details:not([open]) > summary > code:first-child").allTextContents()).toEqual([
    "lib/binary",
    "lib/large",
  ]);
  for (const [name, text] of [
    ["lib/large", "+line 499"],
    ["lib/binary", "hidden"],
    ["passed", HOSTILE],
  ]) {
    await page.locator("summary", { hasText: name }).click();
    await page
      .locator("details", { has: page.locator("summary", { hasText: name }) })
      .locator("td, pre")
      .getByText(text)
      .waitFor();
  }
  expect([await page.locator("main img").count(), await page.evaluate(() => window.ran)]).toEqual([0, undefined]);
  await page.setViewportSize({ width: 360, height: 700 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  await page.locator("summary", { hasText: "lib/large" }).click();
  await expectAccessible("a task");

  await press("Reject");
  await page.getByLabel("What must change").fill("Too large");
  await confirm("Reject");
  await t.until("t1", { state: "claimed" });
  t.commit("dev", { "lib/large": "small\n" });
  await t.dev.review("t1");
  await sees("A newer commit is up for review");
  await press("Approve");
  await sees("t1 is up for review at");
  await press("Reject");
  await page.getByLabel("What must change").fill("Unseen");
  await confirm("Reject");
  await sees("t1 has a newer commit than the one that you saw");
  await press("Discard");
  await press("Show it");
  await sees("+small");
  await press("Approve");
  await t.landed("t1");
  await page.getByText("Approved by").waitFor();

  await go("morning");
  await page.getByRole("region", { name: "Sent back" }).getByText("operator: Too large").waitFor();
  await page
    .getByRole("region", { name: "Landed, to merge" })
    .getByText("Approved by operator; the check passed")
    .waitFor();
  await expectAccessible("the morning");
  await press("Merge all");
  const { landed } = await t.land({ "lib/b": "" });
  await confirm("Merge");
  await sees("aipass-landed has moved since you saw it");
  await press("Close");
  await sees("2 landed");
  await page.getByRole("region", { name: "Landed, to merge" }).getByText("t2").waitFor();
  t.git("init", "-q", "--bare", "../remote.git");
  t.git("remote", "add", "origin", t.at("../remote.git"));
  await press("Publish");
  await confirm("Publish");
  await sees("Pushed to origin");
  expect(t.git("-C", "../remote.git", "rev-parse", "aipass-landed").trim()).toBe(landed);
  await page.getByRole("region", { name: "Landed, to merge" }).getByText("t1").click();
  await press("Merge");
  await sees("Merged t1 at");
  expect(t.read("lib/large")).toBe("small\n");
  expect(seen.errors.filter((it) => !it.includes("400"))).toEqual([]);

  await go("morning");
  await press("Mark as seen");
  await sees("0 landed");
  await page.getByRole("link", { name: "24 hours" }).click();
  await sees("2 landed");
});

test("each file shows its own lines whatever its name, and Merge names the tasks that come with it", async () => {
  const t = await landingTeam();
  const { page, go, press, confirm, sees } = await openPage(t);
  await t.land({ "lib/tool": "old\n" });
  const dir = t.dirOf("dev");
  const { id } = await t.boss.add("Odd names", { owner: "dev" });
  await t.dev.claim(id);
  fs.rmSync(`${dir}/lib/tool`);
  fs.writeFileSync(Buffer.from(`${dir}/lib/caf\xe9.js`, "latin1"), "latin\n");
  t.own("add", "lib");
  t.commit("dev", { "lib/tool/one.js": "one\n", "lib/*": "star\n", "title.txt ": "space\n" });
  await t.dev.review(id, { reviewer: "rev" });
  await go(`tasks/${id}`);
  await sees("5 changed files");
  const files = await page.locator("details.file:has(.name)").all();
  expect(await Promise.all(files.map((it) => it.locator(".name, td:last-child").allTextContents()))).toEqual([
    ["lib/*", "+star"],
    ['"lib/caf\\351.js"', "+latin"],
    ["lib/tool", "-old"],
    ["lib/tool/one.js", "+one"],
    ['"title.txt "', "+space"],
  ]);
  await press("Approve");
  await t.landed(id);
  await press("Merge");
  await page.getByRole("dialog").getByRole("link", { name: "t1" }).waitFor();
  await confirm("Merge");
  await sees("Merged t2 at");
});

test("tasks are added, assigned, unblocked and cancelled, the board says what each waits for, and a schedule is removed", async () => {
  const t = await landingTeam({ check: "sleep 600" });
  const { page, go, press, confirm, sees } = await openPage(t);
  await t.submit({ "lib/b": "" });
  await t.operator.schedule.add("dev", "Nightly", { every: 86_400 });
  await go("tasks");
  await page.getByRole("region", { name: "Landing queue" }).getByText("check before review").waitFor();
  await press("Add task");
  await page.getByLabel("Title").fill("From the page");
  await page.getByLabel("After these tasks").fill("t1");
  await page.route("**/api/task/add", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await confirm("Add");
  await page.getByRole("alert").waitFor();
  await confirm("Add");
  await sees("It was added the first time, as t2.");
  await press("Remove Nightly");
  await sees("There are none");
  await page.getByRole("region", { name: "Blocked" }).getByText("waits for t1").click();
  await press("Unblock");
  await confirm("Unblock");
  await sees("t2 is open.");
  await press("Assign");
  await page.getByRole("dialog").getByRole("combobox").selectOption("rev");
  await confirm("Assign");
  await sees("t2 is open, rev's.");
  await press("Cancel task");
  await confirm("Cancel task");
  await t.until("t2", { state: "cancelled", title: "From the page", after: [] });
  await t.boss.cancel("t1");
  expect(await t.operator.schedule.list()).toEqual([]);
});

test("Firefox: a task is read, approved and merged", async () => {
  const t = await landingTeam();
  await t.submit({ "title.txt": "two\n" });
  await t.until("t1", { check: { status: "passed" } });
  const { link } = await servePage(t);
  const home = scratch();
  const browser = await launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr",
    userDataDir: `${home}/profile`,
    env: { PATH: "/usr/bin:/bin", HOME: home, TMPDIR: home, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const sees = (text) => expect.poll(() => page.evaluate(() => document.body.textContent)).toContain(text);
  const click = (selector, text) =>
    expect
      .poll(() =>
        page.$$eval(
          selector,
          (all, words) =>
            all.find((it) => it.textContent.trim().endsWith(words))?.click() ??
            all.some((it) => it.textContent.trim().endsWith(words)),
          text,
        ),
      )
      .toBe(true);
  await page.goto(link.href);
  await click("nav a", "tasks");
  await click("a.ticket", "dev");
  await sees("+two");
  await click("button", "Approve");
  await t.landed("t1");
  await page.reload();
  await click("a.back, nav a", "Tasks");
  await click("button", "Merge all");
  await click("dialog button", "Merge");
  await sees("Merged 1 task into main.");
  expect(t.read("title.txt")).toBe("two\n");
});
