// The page in Chromium, over the built command line and a real writer.
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openBrowser } from "../../scripts/browser.mjs";
import { openPage } from "../support/browser";
import { servePage } from "../support/page";
import { ANSWER, atRest, CLOSE, HOLD, teamOfCommands } from "../support/waking";

vi.setConfig({ testTimeout: 180_000 });

test("mail appears without a reload, sounds once asked to, and a hostile subject and body stay text", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const { server, page, seen, go, press, sees } = await openPage(t);
  await go("mail");
  await sees("No mail yet");
  await page.evaluate(() => {
    window.cues = 0;
    AudioBufferSourceNode.prototype.start = () => void window.cues++;
  });
  await t.as("web").email({ to: "api", subject: "In silence" });
  await sees("In silence");
  expect(await page.evaluate(() => window.cues)).toBe(0);
  await t.json(["sound", "on"]);
  await page.getByRole("button", { name: "Sounds", pressed: true }).waitFor();

  const image = `${server.link.origin}/pixel.png`;
  const subject = `<img src=${image} onerror="window.ran=1"> \u202e</h1>`;
  const body = [
    "**Bold** and [a link](https://example.test/page) to main.py",
    `<script>window.ran=1</script><iframe src="${image}"></iframe><style>*{display:none}</style>`,
    `![pixel](${image}) ![inline](data:image/png;base64,AAAA)`,
    "[a](javascript:window.ran=1) [b](JaVa&#x53;cript:window.ran=1) <javascript:window.ran=1> [c](/api/pause)",
    "| x |\n|--:|\n| 1 |",
    "[ERROR]: timeout",
    "0. First",
    `${">".repeat(3000)} ${"*a ".repeat(2000)}${"b* ".repeat(2000)}`,
  ].join("\n\n");
  const { commit } = await t.as("api").email({ to: "operator", subject, body });
  await page.getByRole("link", { name: "<img src=" }).click();
  const letter = page.locator("article");
  await letter.waitFor();
  expect(await page.locator("h1").textContent()).toBe(subject.replace("\u202e", "\\u202e"));
  expect(await letter.locator(".proof").textContent()).toBe(`verified ${commit.slice(0, 10)}`);
  expect(await letter.locator(".markdown :is(strong, td)").allTextContents()).toEqual(["Bold", "1"]);
  expect(await letter.textContent()).toContain("<script>window.ran=1</script>");
  expect(await letter.textContent()).toContain("[ERROR]: timeout");
  expect(await letter.locator("ol > li").first().getAttribute("value")).toBe("0");
  const targets = await letter.locator(".markdown a").evaluateAll((links) => links.map(({ href }) => href));
  expect([...new Set(targets)]).toEqual(["https://example.test/page", image]);
  await expect.poll(() => t.files("operator", "cur")).toHaveLength(1);

  for (const view of [`mail/${t.files("operator", "cur")[0].slice(0, 20)}`, "team", "search?q=onerror"]) {
    await go(view);
    await sees("<img src=");
    expect(await page.locator("main :is(img, script, iframe, style)").count()).toBe(0);
  }
  await press("Sounds");
  await t.as("web").dispatch({ to: "api", subject: "Muted" });
  await go("mail");
  await sees("Muted");
  // A reload would have lost the count.
  expect(await page.evaluate(() => [window.cues, window.ran])).toEqual([1, undefined]);
  const loaded = seen.requests.map((request) => request.url().replace(server.link.origin, ""));
  expect(loaded.filter((url) => !/^\/(\?code=|api\/|main\.|icon\.svg)/.test(url))).toEqual([]);
  expect(seen.errors).toEqual([]);
});

test("the operator approves, rejects, writes, replies, dispatches, pauses and stops", async () => {
  const t = await teamOfCommands({ api: {}, web: ANSWER, slow: HOLD, root: { line: CLOSE, trust: "bypass" } });
  const { page, seen, go, press, confirm, sees } = await openPage(t);
  for (const [subject, button] of [
    ["Deploy it", "Approve"],
    ["Drop the table", "Reject"],
  ]) {
    await t.as("api").dispatch({ to: "root", subject, body: "Hi\n\n[x]: # (words that Markdown hides)" });
    await page.getByRole("link", { name: "Mail from api to root is held" }).click();
    await sees("words that Markdown hides");
    await press(button);
    if (button === "Reject")
      await page
        .getByLabel("Reason")
        .fill("Not tonight")
        .then(() => confirm("Reject"));
    await sees(button === "Approve" ? "Delivered to root. root: woken" : "Rejected. root won't get it.");
    await go("team");
    await sees("Nothing waits for you");
  }
  await atRest(t);
  expect([t.starts(), await t.subjects("root"), t.commits("reject").length]).toEqual([["root"], ["Deploy it"], 1]);
  expect([await t.operator.inbox(), (await t.as("api").wait({ timeout: 0 })).body]).toEqual([
    [],
    expect.stringContaining("Not tonight"),
  ]);

  // By keyboard alone. A refusal keeps the draft.
  await page.keyboard.press("c");
  await page.locator("dialog input:focus").waitFor();
  await page.keyboard.type("apj");
  await page.getByLabel("Subject").fill("Hello");
  await page.getByLabel("Message").fill("Two\nlines");
  await page.keyboard.press("Control+Enter");
  await page.getByRole("alert").getByText("apj").waitFor();
  await page.getByLabel("To", { exact: true }).fill("@api");
  for (const next of ["input[name=subject]", "textarea"]) {
    await page.keyboard.press("Enter");
    await page.locator(`dialog ${next}:focus`).waitFor();
  }
  await page.keyboard.press("Control+Enter");
  await sees("Delivered to api.");
  const hello = await t.as("api").view((await t.as("api").inbox())[0].id);
  expect(hello).toMatchObject({ from: "operator", subject: "Hello", body: "Two\nlines" });
  expect(hello.dispatch).toBeUndefined();

  const question = await t.as("api").dispatch({ to: "operator", subject: "Which one?" });
  await page.getByRole("link", { name: "question api: Which one?" }).click();
  await page.getByLabel("Reply to api").fill("The first");
  await t.as("api").reply(question.id, "Or neither");
  await sees("Or neither");
  await page.keyboard.press("Escape");
  await page.locator("main:focus").waitFor();
  await press("Reply");
  await page.locator("article").getByText("The first").waitFor();
  expect((await t.as("api").thread(question.id)).at(-1)).toMatchObject({ body: "The first", in_reply_to: question.id });

  // Into others' mail. What comes meanwhile doesn't change whom the reply is for.
  const theirs = await t.as("api").email({ to: "web", subject: "Between us" });
  await go(`mail/${theirs.id}`);
  await sees("Between us");
  await page.getByLabel("Reply to api").fill("Stepping in");
  await t.as("web").reply(theirs.id, "Meanwhile");
  await sees("Meanwhile");
  await press("Reply");
  await page.locator("article").getByText("Stepping in").waitFor();
  expect((await t.as("api").thread(theirs.id)).at(-1)).toMatchObject({ from: "operator", to: ["api"] });

  await press("Pause");
  await sees("The team is paused");
  await press("Write");
  await page.getByLabel("To", { exact: true }).fill("web, slow");
  await page.getByLabel("Subject").fill("Get going");
  await press("Dispatch");
  await sees("web: queued");
  expect(t.starts()).toEqual(["root"]);
  await press("Resume");
  await go("runs?who=slow");
  await page.getByRole("link", { name: "running" }).click();
  await press("Stop slow");
  await sees("Stopped slow's run.");
  await atRest(t);
  expect(t.starts().sort()).toEqual(["root", "slow", "web"]);
  expect(await t.operator.runs({ agent: "slow" })).toMatchObject([{ outcome: "stopped" }]);
  expect(seen.errors).toEqual([expect.stringContaining("400")]);
});

test("every view shows its part, fits a phone, and has no serious fault of accessibility", async () => {
  const t = await teamOfCommands({ api: "echo looking into it; aipass close $AIPASS_MESSAGES --fixed", web: {} });
  const { page, seen, go, press, sees, expectAccessible } = await openPage(t);
  await page.setViewportSize({ width: 360, height: 700 });
  const long = "x".repeat(150);
  const error = await t.as("api").errors.report(`Error: no total ${long}`);
  await t.as("web").task.add(`Guest checkout ${long}`, { body: "Behind a **flag**" });
  await atRest(t);
  const [run] = await t.operator.runs();
  await t.operator.schedule.add("web", `Nightly ${long}`, { cron: "0 3 1 1 *" });
  const views = {
    morning: ["0 landed", "1 run"],
    team: ["Who writes to whom", "aipass to api: 1 message", "Guest checkout"],
    mail: ["no total"],
    [`mail/${error.report}`]: ["Find out why", "Woke api"],
    "search?q=total": ["no total"],
    bugs: ["no total", "fixed"],
    tasks: ["Guest checkout", "Nightly", "Nothing lands by itself"],
    "tasks/t1": ["Behind a flag"],
    "runs?measure=runs": ["1 in all", "no total"],
    [`runs/${run.id}`]: ["Error, seen 1 time", "This run", "looking into it"],
    errors: ["1 in all", "resolved"],
    [`errors/${error.id}`]: ["1 in all", "Its thread"],
    "mail/zzzzzzzz": ["No message has the id"],
  };
  for (const [view, texts] of Object.entries(views)) {
    await go(view);
    await expect
      .poll(() => page.locator("main").textContent(), { message: view })
      .toSatisfy((all) => texts.every((it) => all.includes(it)));
    expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBe(360);
    await expectAccessible(view);
  }
  expect(seen.errors).toEqual([expect.stringContaining("400")]);

  await t.operator.writer.stop();
  await sees("The writer is stopped");
  await page.reload();
  await sees("The writer is stopped");
  await go("mail");
  await sees("That needs the writer");
  expect(t.writers()).toEqual([]);
  await press("Start it");
  await sees("no total");
});

test("the token lasts through a reload and reaches a second tab, but no other site and no file", async () => {
  const t = await teamOfCommands({ api: {} });
  const { server, browser, home, page, seen, sees } = await openPage(t);
  const token = seen.requests.at(-1).headers().authorization.slice("Bearer ".length);
  await page.reload();
  await sees("Nothing waits for you");
  const second = await browser.newPage();
  await second.goto(`${server.link.origin}/#/mail`);
  await t.as("api").email({ to: "operator", subject: "In both" });
  await second.getByText("In both").waitFor();

  // As an agent's dev server would be: the same host, another port.
  const heard = [];
  const other = http.createServer((request, response) => {
    heard.push(request.headers);
    const form = `<form method="post" action="${server.link.origin}/api/pause"><button>Go</button></form>`;
    response.writeHead(200, { "Content-Type": "text/html" }).end(form);
  });
  onTestFinished(() => void other.close());
  await once(other.listen(0, "127.0.0.1"), "listening");
  await page.goto(`http://127.0.0.1:${other.address().port}/`);
  expect(await page.evaluate(() => window.name)).toBe("");
  await page.getByRole("button").click();
  await sees("Only this page itself may ask.");
  expect(t.commits("pause")).toEqual([]);
  expect(JSON.stringify(heard)).not.toContain(token);

  // The second tab now reads the stream itself.
  await t.as("api").email({ to: "operator", subject: "In the second" });
  await second.getByText("In the second").waitFor();
  await browser.close();

  const files = [home, path.dirname(t.root)]
    .flatMap((dir) => fs.readdirSync(dir, { recursive: true }).map((file) => path.join(dir, file)))
    .filter((file) => fs.lstatSync(file, { throwIfNoEntry: false })?.isFile());
  const holding = (secret) =>
    files.filter((file) =>
      ["utf8", "utf16le"].some((as) => fs.existsSync(file) && fs.readFileSync(file).includes(secret, 0, as)),
    );
  expect(holding(token)).toEqual([]);
  // The search does find the link, which is why that works only once.
  expect(holding(server.link.searchParams.get("code"))).not.toEqual([]);

  const again = await openBrowser(home);
  onTestFinished(() => again.close());
  const [fresh] = again.pages();
  await fresh.goto(server.link.href);
  await fresh.getByText("This page is locked").waitFor();
  await fresh.goto((await server.nextLink()).href);
  await fresh.getByText("In both").first().waitFor();
  server.child.kill();
  await fresh.getByText("Not live.").waitFor();

  // Started again on the same port, its new link revives the old tab too.
  const restarted = await servePage(t, "--port", server.link.port);
  await (await again.newPage()).goto(restarted.link.href);
  await t.as("api").email({ to: "operator", subject: "Back again" });
  for (const tab of again.pages()) await tab.getByText("Back again").first().waitFor();
});
