// Makes V8's code caches for this Node, since compiling is most of what a hook costs. Without them all works, only slower.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const v8 = require("node:v8");
const { bundles, read, run } = require("./aipass.js");

const COMMON_LINES = [
  "git status --short && git diff HEAD -- src | head -50; git add a b && git commit -m \"$(cat <<'EOF'\nx\nEOF\n)\"",
  "cd src && ls -la; cat a.ts | grep -n x > /dev/null 2>&1 || echo 'none'",
  "npm install x && npm run build 2>&1 | tee out.log; npx tsc --noEmit",
  'mkdir -p a/b; cp a b; mv b c; rm -rf "$PWD/d" *.tmp; touch e; sed -i s/a/b/ f',
];

/** These run on every tool call, and are mostly unused in any one, so they keep only what common calls need. */
const COMMON_CALLS = {
  guard: [
    { tool_name: "Write", tool_input: { file_path: "a" } },
    ...COMMON_LINES.map((command) => ({ tool_name: "Bash", tool_input: { command } })),
  ],
  // The second finds the session's presence, which the first made.
  hook: ["PostToolUse", "PostToolBatch"].map((hook_event_name) => ({ hook_event_name, session_id: "s" })),
};

async function compileFor(calls, compile) {
  const script = compile();
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-warm-")));
  try {
    for (const dir of [".aipass", ".git", "agents/a"]) fs.mkdirSync(path.join(root, dir), { recursive: true });
    fs.writeFileSync(path.join(root, ".git/HEAD"), "");
    fs.writeFileSync(path.join(root, ".aipass/team.json"), '{"version":1,"name":"t","agents":{"a":{}}}');
    const { main } = run(script);
    for (const call of calls) await main(["--agent", "a", "--team", root], JSON.stringify(call));
  } finally {
    fs.rmSync(root, { recursive: true });
  }
  return script;
}

function compileAll(compile) {
  v8.setFlagsFromString("--no-lazy");
  const script = compile();
  v8.setFlagsFromString("--lazy");
  return script;
}

async function warm() {
  for (const name of new Set(["guard", "hook", "session-start", ...bundles().values(), "cli"])) {
    const { cache, compile } = read(name);
    if (fs.existsSync(cache)) continue;
    const script = COMMON_CALLS[name] ? await compileFor(COMMON_CALLS[name], compile) : compileAll(compile);
    fs.mkdirSync(path.dirname(cache), { recursive: true });
    fs.writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
    fs.renameSync(`${cache}.${process.pid}`, cache);
  }
}

void warm();
