// A user's first minutes, on the Node that runs this: packs the package, installs it, and sends one message.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const repo = fileURLToPath(new URL("..", import.meta.url));
const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-first-run-")));
const [prefix, home, project] = ["npm", "home", "my project"].map((name) => path.join(dir, name));
for (const folder of [prefix, home, project]) fs.mkdirSync(folder);

// The writer gets none of this shell's variables, and finds no agent's client.
const isWindows = process.platform === "win32";
const bin = isWindows ? prefix : path.join(prefix, "bin");
const { SystemRoot, PATHEXT } = process.env;
const env = { PATH: bin, HOME: home, ...(isWindows && { USERPROFILE: home, SystemRoot, PATHEXT }) };

function aipass(line, cwd = ".") {
  console.log(`$ aipass ${line}`);
  const options = { cwd: path.join(project, cwd), env, encoding: "utf8", stdio: "pipe", timeout: 60_000 };
  return execSync(`aipass ${line}`, options);
}
const json = (line, cwd) => JSON.parse(aipass(`${line} --json`, cwd));

function sendOneMessage() {
  for (const name of ["api", "web"]) aipass(`agent add ${name} --dir packages/${name}`);
  const sent = json('email web "Dotted names" "The stem is wrong"', "packages/api");
  assert.equal(sent.status, "delivered");
  const listed = json("inbox", "packages/web").map(({ id, from, state }) => [id, from, state]);
  assert.deepEqual(listed, [[sent.id, "api", "new"]]);
  assert.match(aipass(`view ${sent.id}`, "packages/web"), /The stem is wrong/);
  const { ok, problems } = json("verify --full");
  assert.deepEqual({ ok, problems }, { ok: true, problems: [] });
}

try {
  execSync(`npm pack --silent --pack-destination "${dir}"`, { cwd: repo, stdio: "inherit" });
  const tarball = fs.readdirSync(dir).find((name) => name.endsWith(".tgz"));
  const flags = `--global --prefix "${prefix}" --engine-strict --no-audit --no-fund`;
  execSync(`npm install ${flags} ./${tarball}`, { cwd: dir, stdio: "inherit" });
  if (isWindows) fs.copyFileSync(process.execPath, path.join(bin, "node.exe"));
  else fs.symlinkSync(process.execPath, path.join(bin, "node"));
  aipass("init");
  let stopped;
  try {
    sendOneMessage();
  } finally {
    stopped = aipass("writer stop");
  }
  assert.match(stopped, /^Writer stopped/);
  console.log(`The first run works on Node ${process.version}.`);
} finally {
  fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
}
