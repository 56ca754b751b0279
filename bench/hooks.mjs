// Times whole processes against `node -e 0`, interleaved, in an environment built from nothing.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const ROUNDS = 101;
const bin = fileURLToPath(new URL("../bin/aipass.js", import.meta.url));
const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-bench-")));
const cwd = path.join(root, "agents/api");
const env = { PATH: "/nonexistent", HOME: root, CLAUDE_PID: String(process.pid) };

function node(args, options = {}) {
  const began = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: root, env, ...options });
  if (status !== 0) throw new Error(`${args.join(" ")}: ${stderr}`);
  return performance.now() - began;
}

const hook = (verb, payload) => () =>
  node([bin, verb, "--agent", "api", "--team", root], {
    input: JSON.stringify({ session_id: "bench", cwd, ...payload }),
  });
const guard = (tool_name, tool_input) => hook("guard", { hook_event_name: "PreToolUse", tool_name, tool_input });
const command = "mkdir -p build && npm test 2>&1 | tee build/test.log && sed -i 's/a/b/' src/*.ts && git add src";

const cases = [
  { name: "node -e 0", run: () => node(["-e", "0"]) },
  { name: "guard, a Bash line", target: 1.4, run: guard("Bash", { command }) },
  { name: "guard, a Write", run: guard("Write", { file_path: path.join(cwd, "a.ts") }) },
  { name: "hook, no new mail", target: 1.3, run: hook("hook", { hook_event_name: "PostToolBatch" }) },
  { name: "aipass email, to delivered", run: () => node([bin, "email", "@web", "Subject", "Body"], { cwd }) },
];

try {
  for (const args of [["init"], ["agent", "add", "api"], ["agent", "add", "web"]]) node([bin, ...args]);
  const rounds = Array.from({ length: ROUNDS }, () => cases.map(({ run }) => run()));
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  console.log(`Median of ${ROUNDS} rounds. Node ${process.version}, ${os.cpus().length} x ${os.cpus()[0].model}`);
  for (const [i, { name, target }] of cases.entries()) {
    const ms = median(rounds.map((round) => round[i]));
    const ratio = median(rounds.map((round) => round[i] / round[0]));
    const verdict = target ? `target ${target}: ${ratio <= target ? "met" : "MISSED"}` : "";
    console.log(`${name.padEnd(28)} ${ms.toFixed(1).padStart(6)} ms  ${ratio.toFixed(2)}x  ${verdict}`);
  }
} finally {
  node([bin, "writer", "stop"]);
  fs.rmSync(root, { recursive: true, force: true });
}
