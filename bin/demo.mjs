// Plays the main story in a scratch team. The agents are scripted; the writer, the guard and git are real.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const bin = fileURLToPath(new URL("aipass.js", import.meta.url));
const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-demo-")));
const env = { PATH: process.env.PATH, HOME: root };
const dirOf = (who) => (who === "operator" ? root : path.join(root, "agents", who));
const word = (text) => (/^[\w@./=:%-]+$/.test(text) ? text : JSON.stringify(text));

function say(text) {
  console.log(`\n# ${text}`);
}

function show(who, line, file, args, { input, expected = 0 } = {}) {
  console.log(`${who}$ ${line}`);
  const { status, stdout, stderr } = spawnSync(file, args, { cwd: dirOf(who), env, input, encoding: "utf8" });
  if (`${stdout}${stderr}`) console.log(`${stdout}${stderr}`.trimEnd().replace(/^(?=.)/gm, "    "));
  if (status !== expected) throw new Error(`Expected exit ${expected}, got ${status}`);
  return stdout;
}

function aipass(who, ...args) {
  return show(who, `aipass ${args.map(word).join(" ")}`, process.execPath, [bin, ...args]);
}

/** Asks the guard, as an agent's runtime would, and writes only if it passes. */
function write(who, file, content, expected) {
  const file_path = path.join(root, file);
  const input = JSON.stringify({ cwd: dirOf(who), tool_name: "Write", tool_input: { file_path, content } });
  show(who, `(Write tool) ${file}`, process.execPath, [bin, "guard", "--agent", who, "--team", root], {
    input,
    expected,
  });
  if (expected === 0) fs.writeFileSync(file_path, content);
}

const SOURCE = "agents/web/stem.js";
const FIXED = 'exports.stem = (name) => name.replace(/\\.[^.]*$/, "");\n';
const CHECK = ["-p", "require('../web/stem.js').stem('app.test.js')"];
const check = (who) => show(who, `node ${CHECK.map(word).join(" ")}`, process.execPath, CHECK).trim();

try {
  console.log("The agents in this story are scripted: no model runs. The writer, the guard and git are real.");
  say("The operator makes a team of two.");
  aipass("operator", "init", "--name", "demo");
  aipass("operator", "agent", "add", "api", "--role", "The HTTP API", "--runtime", "none");
  aipass("operator", "agent", "add", "web", "--role", "The web client", "--runtime", "none");
  fs.writeFileSync(path.join(root, SOURCE), 'exports.stem = (name) => name.split(".")[0];\n');

  say("api finds a bug in web's code, and tries to fix it there. Then it tries web's inbox.");
  const seen = check("api");
  write("api", SOURCE, FIXED, 2);
  write("api", ".aipass/mail/web/new/note.md", "Fix it", 2);

  say("So it mails a bug report.");
  const report = `stem('app.test.js') in stem.js gives '${seen}'; I expected 'app.test'.`;
  const [, id] = /^Delivered (\w+)/.exec(aipass("api", "email", "@web", "stem() fails on dotted names", report));

  say("web reads it, fixes its own code and answers.");
  aipass("web", "inbox");
  aipass("web", "view", id);
  write("web", SOURCE, FIXED, 0);
  aipass("web", "reply", id, "Fixed: only the last extension is dropped now.");
  aipass("api", "wait", "--thread", id);
  check("api");

  say("Every step is a signed commit in the audit.");
  const log = ["-C", ".aipass/audit", "log", "-5", "--format=%h %G? %an: %s"];
  if (spawnSync("git", ["--version"], { env }).error) aipass("operator", "log", "--limit", "5");
  else show("operator", `git ${log.map(word).join(" ")}`, "git", log);
} finally {
  spawnSync(process.execPath, [bin, "writer", "stop"], { cwd: root, env });
}
console.log(`\nThe team is left to explore in ${root}\nThere, try: cat .aipass/mail/web/done/*.md`);
