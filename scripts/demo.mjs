// Plays the main story in a scratch team. The agents are scripted; the writer, the wakes, the guard and git are real.
// With no argument it is the operator. The writer starts it again with `agent` for each run.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const bin = fileURLToPath(new URL("../bin/aipass.js", import.meta.url));
const isAgent = process.argv[2] === "agent";
const who = isAgent ? process.env.AIPASS_AGENT : "operator";
const root = isAgent
  ? process.env.AIPASS_TEAM
  : fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-demo-")));
const place = isAgent ? {} : { cwd: root, env: { PATH: process.env.PATH, HOME: root } };
const word = (text) => (/^[\w@./=:%-]+$/.test(text) ? text : JSON.stringify(text));
const say = (text) => console.log(`\n# ${text}`);

function show(line, file, args, { input, expected = 0 } = {}) {
  console.log(`${who}$ ${line}`);
  const { status, stdout, stderr } = spawnSync(file, args, { ...place, input, encoding: "utf8" });
  if (`${stdout}${stderr}`) console.log(`${stdout}${stderr}`.trimEnd().replace(/^(?=.)/gm, "    "));
  if (status !== expected) throw new Error(`Expected exit ${expected}, got ${status}`);
  return stdout;
}

const aipass = (...args) => show(`aipass ${args.map(word).join(" ")}`, process.execPath, [bin, ...args]);
const quietly = (...args) => JSON.parse(spawnSync(process.execPath, [bin, ...args, "--json"], place).stdout);

/** Asks the guard, as an agent's runtime would, and writes only if it passes. */
function write(file, content, expected) {
  const file_path = path.join(root, file);
  const input = JSON.stringify({ cwd: process.cwd(), tool_name: "Write", tool_input: { file_path, content } });
  show(`(Write tool) ${file}`, process.execPath, [bin, "guard", "--agent", who, "--team", root], { input, expected });
  if (expected === 0) fs.writeFileSync(file_path, content);
}

const SOURCE = "agents/web/stem.js";
const FIXED = 'exports.stem = (name) => name.replace(/\\.[^.]*$/, "");\n';
const CHECK = ["-p", "require('../web/stem.js').stem('app.test.js')"];
const check = () => show(`node ${CHECK.map(word).join(" ")}`, process.execPath, CHECK).trim();

function playAgent() {
  const id = process.env.AIPASS_MESSAGES.slice(-8);
  const open = quietly("inbox");
  if (who === "web") {
    say("The writer starts web. It reads the report, fixes its own code and answers.");
    aipass("view", id);
    write(SOURCE, FIXED, 0);
    aipass("reply", id, "Fixed: only the last extension is dropped now.");
  } else if (open.length === 1) {
    say("The writer starts api. It finds a bug in web's code, and tries to fix it there. Then it tries web's inbox.");
    const seen = check();
    write(SOURCE, FIXED, 2);
    write(".aipass/mail/web/new/note.md", "Fix it", 2);
    say("So it dispatches a bug report, and stops.");
    aipass(
      "dispatch",
      "@web",
      "stem() fails on dotted names",
      `stem('app.test.js') gives '${seen}'; I expected 'app.test'.`,
    );
  } else {
    say("The reply wakes api, once. It checks the fix and reports back.");
    aipass("close", id);
    aipass("reply", open.at(-1).id.slice(-8), `web fixed stem(); it gives '${check()}' now.`);
  }
}

async function playOperator() {
  console.log(
    "The agents in this story are scripted: no model runs. The writer, the wakes, the guard and git are real.",
  );
  say("The operator makes a team of two, whose runtime is this script, and gives api a job.");
  aipass("init", "--name", "demo");
  const command = [process.execPath, fileURLToPath(import.meta.url), "agent"].map((it) => `"${it}"`).join(" ");
  for (const name of ["api", "web"]) {
    console.log(`operator$ aipass agent add ${name} --command 'node demo.mjs agent'`);
    quietly("agent", "add", name, "--command", command);
  }
  fs.writeFileSync(path.join(root, SOURCE), 'exports.stem = (name) => name.split(".")[0];\n');
  aipass("dispatch", "@api", "Check that uploads keep their names");

  for (let shown = 0, waited = 0; shown < 3; waited++) {
    const run = quietly("runs").reverse()[shown];
    if (run?.ended) console.log(fs.readFileSync(run.log, "utf8").trimEnd());
    if (run?.ended ? run.outcome !== "done" : waited > 600) throw new Error("The story went wrong: see `aipass runs`.");
    if (run?.ended) shown++;
    else await sleep(100);
  }

  say("The operator has the answer. Every step is a signed commit in the audit.");
  aipass("wait");
  aipass("runs");
  const log = ["-C", ".aipass/audit", "log", "--format=%h %G? %an: %s", "--", "mail"];
  if (spawnSync("git", ["--version"], place).error) aipass("log");
  else show(`git ${log.map(word).join(" ")}`, "git", log);
  console.log(`\nThe team is left to explore in ${root}\nThere, try: cat .aipass/mail/web/done/*.md`);
}

if (isAgent) playAgent();
else await playOperator().finally(() => quietly("writer", "stop"));
