// `npm start`: plays a short night in a scratch project, as its operator.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { say, stageFor } from "./stage.mjs";

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-demo-")));
const root = path.join(scratch, "shop");
const { run, git, aipass, json } = stageFor("you", { cwd: root, env: { PATH: process.env.PATH, HOME: scratch } });
const AGENTS = {
  developer: ["--worktree", "--role", "developer"],
  reviewer: ["--worktree", "--role", "reviewer"],
  handbook: ["--dir", "../handbook"],
};

function makeProject() {
  const files = {
    ".gitconfig": "[user]\nname = you\nemail = you@example.com\n[init]\ndefaultBranch = main\n",
    "shop/package.json": '{ "name": "shop", "scripts": { "test": "node --test" } }\n',
    "handbook/prices.md": "Tax is 15%.\n",
  };
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(scratch, name)), { recursive: true });
    fs.writeFileSync(path.join(scratch, name), text);
  }
  for (const line of ["init", "add .", "commit -m Start"]) run("git", line.split(" "));
}

/** Gives the note that says why there is no sandbox, if there is none. */
function evening() {
  say("Evening. You make a team in your repository, and leave it two tasks.");
  console.log("you$ aipass init");
  json("init");
  const script = fileURLToPath(new URL("agents.mjs", import.meta.url));
  const notes = Object.entries(AGENTS).flatMap(([name, flags]) => {
    console.log(`you$ aipass agent add ${name} ${flags.join(" ")} --command 'node agents.mjs'`);
    return json("agent", "add", name, ...flags, "--command", `"${process.execPath}" "${script}"`).notes;
  });
  const noSandbox = notes.find((note) => note.includes("not confined"));
  if (noSandbox) aipass("config", "set", "landing.sandbox", "false");
  aipass("config", "set", "landing.check", "node --test");
  // One at a time, so that the story can be told in order.
  json("config", "set", "limits.runsAtOnce", "1");
  aipass("task", "add", "Add tax to prices", "--owner", "@developer");
  aipass("task", "add", "Add discounts", "--owner", "@developer", "--after", "t1");
  return noSandbox;
}

async function night() {
  const deadline = Date.now() + 180_000;
  for (let shown = 0; ; ) {
    const next = json("runs").reverse()[shown];
    if (next?.ended) {
      console.log(fs.readFileSync(next.log, "utf8").trimEnd());
      shown++;
    } else if (!next && json("task", "list").every(({ landed }) => landed)) return;
    else await sleep(400);
    if (next?.ended ? next.outcome !== "done" : Date.now() > deadline)
      throw new Error(`The story went wrong. Run \`aipass digest\` in ${root}.`);
  }
}

function morning() {
  say("Morning. With a model, each cost would be in dollars. What a script costs is unknown.");
  aipass("digest");
  aipass("task", "merge", "--all");
  say("Stock git shows who wrote and who approved. In the audit, G marks a good signature.");
  git("log", "--no-merges", "--format=%h %an: %s");
  git(
    "-C",
    ".aipass/audit",
    "log",
    "--reverse",
    "--format=%h %G? %s",
    "-E",
    "--grep=^(check|land|guard):|^task: .* approve",
  );
}

console.log("The agents are scripts, so no model runs. The writer, the guard, the checks and git are real.");
makeProject();
try {
  const noSandbox = evening();
  if (noSandbox)
    say(`Left out: the sandbox, and a stray write that only it would stop. Of each agent, aipass says: ${noSandbox}`);
  await night();
  morning();
  console.log(`\nThe project is left for you to explore in ${root}`);
} finally {
  json("writer", "stop");
}
