// Takes docs/web.png from the real page. With a folder as its argument, it takes every view there instead: light, dark
// and at phone width. The team's work and its costs are made up, and a script stands in for each agent's client.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import aipass from "../dist/index.js";
import { openBrowser } from "./browser.mjs";

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-shot-")));
const [root, tools] = ["shop", "bin"].map((name) => path.join(home, name));
const env = { PATH: tools, HOME: home };
const as = (name) => aipass.openTeam({ cwd: name === "operator" ? root : path.join(root, "agents", name), env });

const CLIENT = `#!${process.execPath}
const team = require(${JSON.stringify(here("../dist/index.js"))}).openTeam();
const print = (line) => console.log(JSON.stringify(line));
const say = (...content) => print({ type: "assistant", message: { id: Math.random(), content } });
const git = (...args) => require("node:child_process").execFileSync("git", args);
async function work(id) {
  const { title, review, state } = await team.task.show(id);
  if (state === "review" && /coupon/.test(title) && review.round < 2) return team.task.reject(id, "An expired coupon still applies.");
  if (state === "review") return team.task.approve(id, review.commit, "The new test fails without the change.");
  await team.task.claim(id);
  if (/receipts/.test(title)) return team.task.block(id, { text: "The mail service's key is missing" });
  const lines = ["// " + title, "export function " + id + "(cart) {", "  return cart.items.filter((item) => item.count > " + (review ? 0 : 1) + ");", "}", ""];
  require("node:fs").writeFileSync(id + ".js", lines.join("\\n"));
  git("add", ".");
  git("commit", "-m", title);
  await team.task.review(id);
}
(async () => {
  let dollars = 0;
  for (const id of process.env.AIPASS_MESSAGES?.split(" ") ?? []) {
    const { subject, kind, dispatch } = await team.view(id);
    say({ type: "text", text: "I'll start with the tests." }, { type: "tool_use", name: "Bash", input: { command: "npm test" } });
    print({ type: "user", message: { content: [{ type: "tool_result", content: "41 passed\\n1 failed: totals an empty cart" }] } });
    dollars += subject.length / 70;
    if (kind === "task") {
      if (dispatch) await work(/t\\d+/.exec(subject)[0]);
      continue;
    }
    if (/^(Move|Cover)/.test(subject)) await new Promise(() => setInterval(() => {}, 1000));
    if (subject.includes("'total'")) await team.dispatch({ to: "db", subject: "Carts can have no total", body: "Give it a default of 0." });
    if (kind === "bug") await team.resolve(id, { as: "fixed", ref: "4be91c2" });
    else await (dispatch ? team.reply(id, "Done, and the tests pass.") : team.close(id));
  }
  print({ type: "result", total_cost_usd: dollars, usage: { input_tokens: Math.round(dollars * 90000) } });
})();`;

const ROLES = {
  lead: "Plans the work and reviews it",
  api: "The HTTP API",
  web: "The storefront",
  db: "Schema and migrations",
  qa: "End-to-end tests",
  ops: "Deploys and monitoring",
};
const TALK = [
  ["lead", "api", "Order of work for checkout", 7],
  ["lead", "web", "Designs for the cart are final", 5],
  ["api", "db", "Index on orders.customer_id", 6],
  ["web", "api", "Shape of the /cart response", 9],
  ["qa", "web", "Flaky selector in the basket test", 4],
  ["qa", "lead", "Nightly results", 3],
];
const QUESTION = `Two ways to do refunds, and they differ in **what we promise customers**:

| | Partial refunds | Work |
|---|---|--:|
| Through the provider | yes | 2 days |
| As store credit | no | 1 day |

I'd take the first. It needs one new call:

\`\`\`ts
await payments.refund(order.chargeId, { amount });
\`\`\``;

async function work() {
  const [operator, lead] = [as("operator"), as("lead")];
  const rest = async (running) => {
    const busy = async () => (await operator.status()).agents.filter(({ run, wakes }) => run || wakes).length;
    do await sleep(700);
    while ((await busy()) > running);
  };
  for (const [from, to, subject, length] of TALK) {
    let { id } = await as(from).email({
      to,
      subject,
      body: "Here is where this stands. Tell me if it gets in your way.",
    });
    for (let i = 1; i < length; i++)
      ({ id } = await as(i % 2 ? to : from).reply(id, "Agreed. I'll change my side today."));
  }
  for (const title of [
    "Guest checkout",
    "Keep the coupon on reload",
    "Rate-limit the search",
    "Cache product pages",
    "Send receipts by email",
  ])
    await operator.task.add(title, { body: "Keep it behind a flag until `qa` has covered it.", role: "developer" });
  await operator.task.add("Release 2.4", { after: ["t5"] });
  await operator.schedule.add("qa", "Run the nightly suite", { cron: "0 3 * * *" });
  while ((await operator.task.list()).filter(({ landed }) => landed).length < 4) await sleep(500);
  await operator.dispatch({ to: "lead", subject: "Plan this week's checkout work" });
  await as("qa").bug({
    to: "@web",
    objective: "The basket forgets its coupon on reload",
    where: "agents/web/basket.ts",
  });
  for (let i = 0; i < 4; i++)
    await as("api").errors.report(
      "TypeError: Cannot read properties of null (reading 'total')\n    at sum (cart.js:14:9)",
    );
  await as("db").errors.report("Error: deadlock detected on orders\n    at save (orders.js:88:3)");
  await rest(0);
  await as("ops").email({
    to: "db",
    subject: "Run the migration on production tonight?",
    body: "It locks `orders` for a minute.",
  });
  await lead.dispatch({ to: "api", subject: "Move payments to the new provider" });
  await lead.dispatch({ to: "qa", subject: "Cover guest checkout" });
  await as("ops").email({ to: "operator", subject: "Staging is on 2.3.1", body: "No errors in the first hour." });
  const asked = await lead.dispatch({
    to: "operator",
    subject: "Which way for refunds?",
    body: QUESTION,
  });
  await rest(2);
  const { id: run } = (await operator.runs({ agent: "db" })).find(({ cause }) =>
    cause.some(({ from }) => from === "api"),
  );
  const [[error], [held]] = [await operator.errors.list(), await operator.held()];
  const plain = ["morning", "team", "mail", "bugs", "tasks", "runs", "errors"].map((view) => [view, view]);
  const one = {
    thread: `mail/${asked.id}`,
    held: `mail/${held.id}`,
    task: "tasks/t2",
    run: `runs/${run}`,
    error: `errors/${error.id}`,
  };
  return { ...Object.fromEntries(plain), ...one, search: "search?q=cart" };
}

async function shoot(url, views, folder) {
  const browser = await openBrowser(home, { locale: "en-GB", reducedMotion: "reduce" });
  const [page] = browser.pages();
  const take = async (view, file, { colorScheme = "light", ...size }) => {
    await page.setViewportSize({ width: 1200, height: 810, ...size });
    await page.emulateMedia({ colorScheme });
    await page.goto(new URL(`/#/${view}`, url).href);
    await page.locator("h1").waitFor();
    await sleep(400);
    await page.screenshot({ path: file });
  };
  try {
    await page.goto(url);
    if (!folder) return await take("morning", here("../docs/web.png"), {});
    const looks = { light: {}, dark: { colorScheme: "dark" }, phone: { width: 390, height: 844 } };
    for (const [look, options] of Object.entries(looks))
      for (const [name, view] of Object.entries(views))
        await take(view, path.join(folder, `${name}-${look}.png`), options);
  } finally {
    await browser.close();
  }
}

for (const dir of [root, tools]) fs.mkdirSync(dir);
fs.writeFileSync(path.join(tools, "claude"), CLIENT, { mode: 0o755 });
for (const name of ["git", "sh", "true"]) fs.symlinkSync(`/usr/bin/${name}`, path.join(tools, name));
for (const args of [
  ["init", "-qb", "main"],
  ["-c", "user.name=you", "-c", "user.email=you@shop", "commit", "-qm", "Start", "--allow-empty"],
])
  execFileSync("git", args, { cwd: root, env });
await aipass.initTeam({ cwd: root, env });
let server;
try {
  await as("operator").config.set("limits.mailPerMinute", 0);
  for (const [name, role] of Object.entries(ROLES))
    await as("operator").agent.add(name, { role, runtime: "claude", trust: name === "ops" ? "bypass" : "listed" });
  for (const role of ["developer", "reviewer"])
    await as("operator").agent.add(role, { role, worktree: true, trust: "listed" });
  await as("operator").config.set("landing", { check: "true", sandbox: false });
  const views = await work();
  server = spawn(process.execPath, [here("../bin/aipass.js"), "monitor", "--web", "--json"], { cwd: root, env });
  await shoot(JSON.parse(await once(server.stdout, "data")).url, views, process.argv[2]);
} finally {
  server?.kill();
  for (const { name, run } of (await as("operator").status()).agents) if (run) await as("operator").stop(name);
  await as("operator").writer.stop();
  fs.rmSync(home, { recursive: true, force: true });
}
