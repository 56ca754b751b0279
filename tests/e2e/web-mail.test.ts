// Drafts, replies, attachments and lists in the page.
import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { openPage } from "../support/browser";
import { servePage } from "../support/page";
import { teamOfCommands } from "../support/waking";

vi.setConfig({ testTimeout: 180_000 });

const bodies = async (t, who) =>
  Promise.all((await t.as(who).inbox()).map(async ({ id }) => (await t.as(who).view(id)).body));

test("a reply goes to the asker that was chosen, and shows, also from an older page", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const { page, go, press, sees } = await openPage(t);
  const first = await t.as("api").dispatch({ to: ["operator", "web"], subject: "Which?", body: "Older question" });
  await t.as("web").reply(first.id, { body: "Newer question", all: true, dispatch: true });
  await page.getByRole("link", { name: "question api: Which?" }).click();
  await page.getByLabel("Reply to api").fill("For api");
  await page.locator("article", { hasText: "Newer question" }).getByRole("button", { name: "Reply to this" }).click();
  expect(await page.getByLabel("Reply to web").inputValue()).toBe("");
  await page.locator("article", { hasText: "Older question" }).getByRole("button", { name: "Reply to this" }).click();
  await press("Reply");
  await sees("Delivered to api.");
  expect([await bodies(t, "api"), await bodies(t, "web")]).toEqual([["For api", "Newer question"], []]);

  for (let i = 0; i < 30; i++) await t.as("api").reply(first.id, `Filler ${i}`);
  await go(`mail/${first.id}?page=1`);
  await sees("Older question");
  await page.getByLabel("Reply to").fill("From an older page");
  await press("Reply");
  await page.locator("article").getByText("From an older page").waitFor();
});

test("a draft keeps its recipient, outlasts a reload and the server, and is sent once", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const { server, page, go, press, sees, expectAccessible } = await openPage(t);
  const fields = () =>
    Promise.all(["To", "Subject", "Message"].map((name) => page.getByLabel(name, { exact: true }).inputValue()));
  await go("team");
  await press("Write to api");
  await page.getByLabel("Subject").fill("Half");
  await page.getByLabel("Message", { exact: true }).fill("a message");
  await press("Close");
  await press("Write to web");
  expect(await fields()).toEqual(["web", "", ""]);
  await expectAccessible("the dialog");
  await page.reload();
  await press("Write");
  expect(await fields()).toEqual(["api", "Half", "a message"]);
  server.child.kill();
  await page.goto((await servePage(t)).link.href);
  await press("Write");
  expect(await fields()).toEqual(["api", "Half", "a message"]);

  // It arrives, but the answer is lost.
  await page.route("**/api/email", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press("Send");
  await page.getByRole("alert").waitFor();
  await press("Send");
  await sees("Delivered to api.");
  await page.reload();
  await press("Write");
  expect([await t.subjects("api"), await fields()]).toEqual([["Half"], ["", "", ""]]);
});

test("a draft is the same in two tabs, is loaded at the second try, and a slow send leaves the next one alone", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const { browser, page, go, press, sees } = await openPage(t);
  const { id } = await t.as("api").email({ to: "operator", subject: "Question" });
  await go(`mail/${id}`);
  const other = await browser.newPage();
  await other.goto(page.url());
  await other.locator("main textarea").waitFor();
  await page.locator("main textarea").fill("From the first");
  await expect.poll(() => other.locator("main textarea").inputValue()).toBe("From the first");
  await other.close();
  await page.route("**/api/page/drafts", (route) => route.abort(), { times: 1 });
  await page.reload();
  expect(await page.locator("main textarea").inputValue()).toBe("From the first");

  await go("team");
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/api/email", (route) => held.then(() => route.continue()), { times: 1 });
  await press("Write to api");
  await page.getByLabel("Subject").fill("Slow");
  await press("Send");
  await expect.poll(() => page.getByLabel("Subject").isEditable()).toBe(false);
  await press("Close");
  await press("Write to web");
  await page.getByLabel("Subject").fill("Next");
  release();
  await sees("Delivered to api.");
  expect(await page.getByLabel("Subject").inputValue()).toBe("Next");
});

test("attachments can be opened and saved, also of held mail, and are never run", async () => {
  const t = await teamOfCommands({ api: {}, root: { trust: "bypass" } });
  const { page, go, press, sees } = await openPage(t);
  const html = "<script>window.ran = 1</script>";
  t.put("agents/api/page.html", html);
  await page.screenshot({ path: t.at("agents/api/shot.png") });
  const { id } = await t.as("api").email({ to: "root", subject: "Files", attach: ["page.html", "shot.png"] });
  await go(`mail/${id}`);
  await press("Open page.html");
  await sees(html);
  await press("Open shot.png");
  await page.getByRole("img", { name: "shot.png" }).waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), press("Save shot.png")]);
  const shot = fs.readFileSync(t.at("agents/api/shot.png"));
  expect([download.suggestedFilename(), fs.readFileSync(await download.path()).equals(shot)]).toEqual([
    "shot.png",
    true,
  ]);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
  const { attachments } = await t.json(["held", id]);
  expect([t.read(attachments[0].path), fs.readFileSync(attachments[1].path).equals(shot)]).toEqual([html, true]);

  await t.operator.agent.remove("root");
  await press("Approve");
  await sees("The team has no agent root, so nothing was delivered");
  expect(await t.operator.held()).toHaveLength(1);
});

test("names and patterns keep their marks, an id is found, and a list keeps its filter", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const { page, go, sees } = await openPage(t);
  const plain = [
    "See __init__.py, _private_ and __main__",
    "*.js and *.ts",
    "src/**/*.js or lib/**/*.ts",
    "2*3*4",
    "ls *test*",
    "handlers[name](payload) and [the spec](docs/spec.md)",
    "f(*args, **kwargs) g(*a)",
    "C:\\_x\\*.txt &lt;",
  ];
  const { id } = await t
    .as("api")
    .email({ to: "web", subject: "Marks", body: [...plain, "**Bold:** and *slanted*, **`code`**."].join("\n\n") });
  await page.getByLabel("Search").fill(id.slice(-8));
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Marks" }).click();
  await sees("slanted");
  expect(await page.locator(".markdown p").allTextContents()).toEqual([...plain, "Bold: and *slanted*, code."]);
  for (const [body, shown] of [
    ["a | b\n-|-\nx | grep foo | rm -rf bar", "rm -rf bar"],
    ["``` run this first\nls\n```", "run this first"],
  ]) {
    await go(`mail/${(await t.as("api").email({ to: "operator", subject: "More", body })).id}`);
    await page.locator(".markdown").getByText(shown).waitFor();
  }

  await go("mail");
  await page.getByLabel("Member").selectOption("web");
  await page.getByRole("link", { name: "Marks" }).click();
  await page.getByRole("link", { name: "← Mail" }).click();
  await expect.poll(() => page.getByLabel("Member").inputValue()).toBe("web");
});

test("a bug shows its state and can be ended, and both sides hear", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const { page, go, press, confirm } = await openPage(t);
  const ids = [];
  for (const [label, state] of [
    ["Fixed", "fixed"],
    ["Won't fix", "wontfix"],
    ["Duplicate", "duplicate"],
  ]) {
    ids.push((await t.as("api").bug({ to: "@web", objective: label, where: "../web" })).id);
    await go(`mail/${ids.at(-1)}`);
    await page.getByText("This bug for web is open").waitFor();
    await press(label);
    if (state === "duplicate") await page.getByLabel("The id of the report").fill(ids[0]);
    await confirm("End it");
    await page.getByText(`This bug for web is ${state}`).waitFor();
  }
  expect([(await t.subjects("api")).length, (await t.as("web").next()).items]).toEqual([3, []]);
});
