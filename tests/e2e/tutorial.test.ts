// Runs the shell blocks of docs/tutorial.md as they stand, in a small project with real tests.
import fs from "node:fs";
import path from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { teamWithClients } from "../support/clients";
import { bash } from "../support/model";
import { REPO, run } from "../support/team";
import { atRest } from "../support/waking";

const source = (body) => `exports.slug = (title, most) => ${body};\n`;
const testOf = (call, expected) =>
  `require("node:test")(${JSON.stringify(call)}, () => require("node:assert").equal(require("../slug").${call}, "${expected}"));\n`;

const DASHED = '.toLowerCase().replace(/[^a-z0-9]+/g, "-")';
const TRIMMED = `${DASHED}.replace(/^-|-$/g, "")`;
const PLAIN = `title.normalize("NFD").replace(/\\p{M}/gu, "")${TRIMMED}`;

const PROJECT = {
  "package.json": JSON.stringify({ name: "shop", private: true, scripts: { test: "node --test" } }),
  ".gitignore": "node_modules\n",
  "slug.js": source(`title${DASHED}`),
  "test/words.test.js": testOf("slug('Two Words')", "two-words"),
};

/** For each task: its test, and the developer's tries. The first try at t2 fails its own test. */
const WORK = {
  t1: [testOf("slug(' Hi! ')", "hi"), [`title${TRIMMED}`]],
  t2: [testOf("slug('Café')", "cafe"), [`title.normalize("NFC")${TRIMMED}`, PLAIN]],
  t3: [testOf("slug('one two', 3)", "one"), [`${PLAIN}.slice(0, most)`]],
};

/** The page's command lines, before and after the heading of the morning. */
function tutorial() {
  const page = fs.readFileSync(path.join(REPO, "docs/tutorial.md"), "utf8");
  return page.split(/^## .*The morning$/m).map((part) =>
    new MarkdownIt()
      .parse(part, {})
      .filter(({ type, info }) => type === "fence" && info === "sh")
      .flatMap(({ content }) => content.trim().split("\n")),
  );
}

/** A committed project with no team, and a Claude Code whose own settings hold its login. */
async function existingProject() {
  const { t, model } = await teamWithClients([], PROJECT);
  const names = JSON.parse(t.read(".aipass/team.json")).env;
  await t.json(["uninstall"]);
  for (const made of [".aipass", ".git/aipass-backup"]) fs.rmSync(t.at(made), { recursive: true });
  const login = Object.fromEntries(names.filter((it) => it !== "TMPDIR").map((it) => [it, t.env[it]]));
  t.put("../home/.claude/settings.json", JSON.stringify({ env: login }));
  for (const name of Object.keys(login)) delete t.env[name];
  t.put("../home/.npmrc", "offline=true\nupdate-notifier=false\naudit=false\n");
  t.git("add", ".");
  t.git("commit", "-qm", "Start");
  return { t, model };
}

test("the tutorial's commands lead from an existing repository through a night to merged, tested work", async () => {
  const [evening, morning] = tutorial();
  const { t, model } = await existingProject();
  const type = async (lines) => {
    const said = {};
    for (const line of lines) {
      const { code, stdout, stderr } = await run("bash", ["-c", line], { cwd: t.root, env: t.env });
      expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
      said[line] = stdout;
    }
    return (words) => said[lines.find((line) => line.includes(words))];
  };
  const tasks = () => t.as("operator").task.list({ all: true });

  // Each turn, the model takes the step that the board calls for.
  const develop = async () => {
    const next = (await tasks()).find(({ state }) => state === "open" || state === "claimed");
    if (!next) return { text: "Done." };
    const [check, tries] = WORK[next.id];
    const files = { "slug.js": source(tries[next.review ? 1 : 0]), [`test/${next.id}.test.js`]: check };
    return bash(
      [
        "set -e",
        `aipass task claim ${next.id}`,
        ...Object.entries(files).map(([file, content]) => `cat > ${file} <<'END'\n${content}END`),
        "git add slug.js test",
        `git commit -qm "${next.title}"`,
        `aipass task review ${next.id}`,
      ].join("\n"),
    );
  };
  const review = async () => {
    const next = (await tasks()).find(({ state, check }) => state === "review" && check?.status === "passed");
    if (!next) return { text: "Done." };
    return bash(`aipass task checkout ${next.id} && npm test && aipass task approve ${next.id} ${next.review.commit}`);
  };
  model.scripts.unknown = [bash("aipass whoami"), { text: "OK" }];
  model.scripts.developer = Array(30).fill(develop);
  model.scripts.reviewer = Array(30).fill(review);

  const before = await type(evening);
  expect(before("git status")).toBe("");
  expect(before("doctor --live")).toContain("logged in and ran a command");
  expect(t.git("show", "--name-only", "--format=")).not.toMatch(/\.aipass\/(keys|mail|audit|run)\//);
  const start = t.git("rev-parse", "HEAD");

  await expect
    .poll(async () => (await tasks()).filter(({ landed }) => landed).length, { timeout: 200_000, interval: 1000 })
    .toBe(3);
  await atRest(t);
  expect([...model.results("developer"), ...model.results("reviewer")].filter(({ failed }) => failed)).toEqual([]);
  expect(t.git("rev-parse", "HEAD")).toBe(start);

  const after = await type(morning);
  expect(after("digest")).toMatch(/3 landed.*1 sent back/);
  expect(after("task diff")).toContain('normalize("NFD")');
  expect(after("HEAD..aipass-landed")).toContain("developer: Limit a slug's length");
  expect(after(".aipass/audit")).toMatch(/^(G (check|land): .*\n){6,}$/);
  expect(after("npm test")).toMatch(/pass 4\b/);
  expect((await tasks()).map(({ state }) => state)).toEqual(Array(3).fill("done"));
}, 300_000);
