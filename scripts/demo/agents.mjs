// The story's agents. The writer starts this for each run, where it would start a model's client.
import fs from "node:fs";
import path from "node:path";
import { BIN, say, stageFor } from "./stage.mjs";

const { AIPASS_AGENT: me, AIPASS_TEAM: root, AIPASS_TRUST: trust } = process.env;
const { run, aipass, json } = stageFor(me);
const PRICES = path.resolve(root, "../handbook/prices.md");

/** Asks the guard, as a client would, and writes only if it passes. */
function write(file, content, expected = 0) {
  const input = JSON.stringify({ tool_name: "Write", tool_input: { file_path: path.resolve(file) } });
  const shown = `(writes ${path.relative(".", file)})`;
  run(process.execPath, [BIN, "guard", "--agent", me, "--team", root], { input, expected, shown });
  if (expected === 0) fs.writeFileSync(file, content);
}

function submit(id, name, code, example) {
  write(`${name}.js`, `exports.${name} = ${code};\n`);
  const check = `require("node:assert").equal(require("./${name}.js").${example})`;
  if (!fs.existsSync(`${name}.test.js`)) write(`${name}.test.js`, `require("node:test")("${name}", () => ${check});\n`);
  run("git", ["add", `${name}.js`, `${name}.test.js`]);
  run("git", ["commit", "-qm", `${name}: ${code}`]);
  aipass("task", "review", id, "@reviewer");
}

function addTax() {
  say(
    "The writer starts the developer. It finds an old tax rate in its neighbour's handbook, and tries to mend it there.",
  );
  aipass("task", "claim", "t1");
  write(PRICES, "Tax is 20%.\n", 2);
  if (trust === "sandbox") {
    say("A script would get past the guard, but not past the sandbox.");
    const script =
      "try { fs.writeFileSync(process.argv[1], '') } catch ({ code }) { console.log(code); process.exit(1) }";
    run(process.execPath, ["-e", script, PRICES], { expected: 1, shown: "(runs a script that writes it)" });
  }
  say("So it files a bug on the owner, and does its own task.");
  aipass("bug", "@handbook", "The tax rate is out of date", "--where", "prices.md", "--done", "It says 20%");
  submit("t1", "withTax", "(cents) => cents * 1.2", "withTax(1000), 1200");
}

function develop() {
  for (const { id, from } of json("inbox").filter((it) => it.from === "handbook")) {
    say(`The developer hears that ${from} has fixed the bug.`);
    aipass("close", id.slice(-8));
  }
  const task = json("task", "list").find(({ state, blockedBy }) => /open|claimed/.test(state) && !blockedBy.length);
  if (task?.id === "t1") addTax();
  else if (task && !task.check) {
    say("t1 has landed, so t2 starts from it. The developer makes a mistake, and doesn't run the tests.");
    aipass("task", "claim", "t2");
    submit("t2", "discounted", "(cents, percent) => cents - percent", "discounted(1000, 10), 900");
  } else if (task) {
    say("The check is red. The task comes back with the failure, and no reviewer was woken for it.");
    const { text } = json("task", "show", "t2").history.at(-1);
    console.log(
      text
        .split("\n")
        .slice(0, 4)
        .join("\n")
        .replace(/^(?=.)/gm, "    "),
    );
    submit("t2", "discounted", "(cents, percent) => (cents * (100 - percent)) / 100");
  }
}

function review() {
  const { id, review } = json("task", "list").find(({ state }) => state === "review");
  say(
    `The tests of ${id} pass, so the reviewer is woken. Its approval has the commit merged, checked again and landed.`,
  );
  aipass("task", "approve", id, review.commit.slice(0, 7));
}

function mendHandbook() {
  say("The bug wakes the handbook's owner, who fixes its own file.");
  write(PRICES, "Tax is 20%.\n");
  aipass("close", json("inbox")[0].id.slice(-8), "--fixed");
}

({ developer: develop, reviewer: review, handbook: mendHandbook })[me]();
