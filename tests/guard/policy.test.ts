import { expect, test } from "vitest";
import { judge } from "../../src/guard/judge";
import { isOperatorCommand } from "../../src/guard/verbs";
import { guardedTeam } from "./fixture";

test("a folder that holds another agent can't be removed, moved, formatted or staged", () => {
  const t = guardedTeam({ agents: { inner: { dir: "agents/api/lib/inner" } } });
  const refuse = ["rm -rf lib", "mv lib old", "prettier --write .", "git add .", "git restore lib"];
  expect(t.wrong({ refuse, pass: ["touch lib/x", "rm -rf src", "git add src"] })).toEqual([]);
  expect(t.refusal("rm -rf lib")).toMatchObject({ why: "theirs", owner: "inner", target: "agents/api/lib/inner" });
});

test("in a repository that is all its own, git may rewrite the files, but not its hooks or config", () => {
  const t = guardedTeam({ files: { "agents/api/.git/HEAD": "", "agents/web/.git/HEAD": "" } });
  const pass = [
    "git reset --hard",
    "git stash",
    "git clean -fd",
    "git clean -fdx build",
    "git switch x",
    "git pull",
    "git commit -am x",
  ];
  const refuse = [
    "git clean -fdx",
    "git config core.hooksPath x",
    "touch .git/hooks/pre-push",
    "git -C ../web commit -m x",
  ];
  expect(t.wrong({ pass, refuse })).toEqual([]);
});

test("in a shared checkout the refusal suggests a form with paths", () => {
  const t = guardedTeam();
  expect(t.refusal("git add -A").text).toContain("git add -- PATHS");
  expect(t.refusal("git commit -am x").text).toContain("git commit -- PATHS");
  expect(t.refusal("git reset --hard").text).toContain("git restore -- PATHS");
});

test("adding a dependency in a workspace needs its lockfile and node_modules shared", () => {
  const files = {
    "package.json": '{"workspaces":["agents/*"]}',
    "package-lock.json": "{}",
    "agents/web/package.json": '{"name":"@shop/front"}',
  };
  expect(guardedTeam({ files }).refusal("npm i zod").text).toContain("`shared`");
  const t = guardedTeam({ files, config: { shared: ["package-lock.json", "node_modules"] } });
  const pass = ["npm i zod", "cd ../.. && npm ci", "cd ../.. && npm i -w agents/api zod", "npm test -w @shop/front"];
  const refuse = ["cd ../.. && npm i zod", "npm i -w @shop/front zod", "yarn workspace @shop/front add zod"];
  expect(t.wrong({ pass, refuse: [...refuse, "pnpm add -w zod", "pnpm -r add zod"] })).toEqual([]);
});

test("a grant opens its path, but no .aipass and no authority file", () => {
  const t = guardedTeam();
  const pass = ["touch ../web/src/x", "rm -r ../web/src"];
  const refuse = ["touch ../web/.aipass/outbox/x.md", "touch ../web/CLAUDE.md", "rm -r ../web", "touch ../api-v2/x"];
  expect(t.wrong({ pass, refuse }, { grants: [t.at("agents/web")] })).toEqual([]);
});

test("an unknown target passes unless guard.strict is set; a known folder decides either way", () => {
  const unknown = ['rm -rf "$DIR"', 'cd "$DIR" && touch x', 'touch "../$NAME/x"', "cp src/a.ts $(cat /no/such)"];
  const [pass, refuse] = [['touch "build/$NAME"', "npm test", 'cat "$FILE"'], ['touch "../web/$NAME"']];
  expect(guardedTeam().wrong({ pass: [...pass, ...unknown], refuse })).toEqual([]);
  const strict = guardedTeam({ config: { guard: { strict: true } } });
  expect(strict.wrong({ pass, refuse: [...refuse, ...unknown] })).toEqual([]);
});

test("aipass may speak from another directory only where the session's identity is pinned", () => {
  const t = guardedTeam();
  const personal = ["cd ../web && aipass email @api a b", "cd ../.. && aipass inbox", "cd ../web; aipass close x"];
  personal.push('cd "$DIR" && aipass email @web a b', "cd $(cat where) && aipass reply x y");
  const pass = ["aipass email @web a b", "cd ../web && aipass status", "cd ../.. && aipass inbox @web"];
  expect(t.wrong({ pass: [...pass, ...personal] })).toEqual([]);
  expect(t.wrong({ pass, refuse: personal }, { env: { HOME: "/home/someone" } })).toEqual([]);
});

test("the operator's commands are known by their words", () => {
  const operators = ["init", "agent set a", "doctor --json --fix", "keys rotate", "allow a -- --help"];
  const others = ["agent list", "doctor", "init --help", "writer start", "email @a init", "config get"];
  expect([...operators, ...others].filter((line) => isOperatorCommand(line.split(" ")))).toEqual(operators);
});

test("explain lists each thing once with its verdict, and never shows a key", () => {
  const t = guardedTeam();
  const rows = (line) => t.explain(line).map((it) => `${it.verdict} ${it.command} ${it.action} ${it.target}`);
  expect(rows('cp src/a.ts ../web/; cp src/a.ts ../web/; rm "$X"; make')).toEqual([
    "pass cp read agents/api/src/a.ts",
    "refuse cp write agents/web/a.ts",
    "unknown rm remove …",
    "unknown make run make",
  ]);
  expect(rows("touch $(cat ../../.aipass/keys/api.key)").join()).not.toContain("secret");
});

test("a patch or a commit can't write to an outbox, and a wildcard counts for all that it reaches", () => {
  const adding = (file) => `--- /dev/null\n+++ b/${file}\n@@ -0,0 +1 @@\n+x\n`;
  const files = { "mail.diff": adding(".aipass/outbox/x.md"), "code.diff": adding("src/c.ts") };
  const pass = ["git apply ../../code.diff", "git show X | git apply", "git restore --source X src '*.ts'"];
  const refuse = [
    ...["git apply ../../mail.diff", "patch -p1 < ../../mail.diff", "git restore -s X .aipass/outbox"],
    ...["git restore -s X '../*/.aipass/outbox/x.md'", "git checkout X -- ':/agents/*/src'", "git add '../a*/src'"],
    "git show X | git apply --unsafe-paths --directory=../web",
  ];
  expect(guardedTeam({ files }).wrong({ pass: [...pass, "git rm '*.log'"], refuse })).toEqual([]);
  const nested = guardedTeam({ files, agents: { inner: { dir: "agents/api/inner" } } });
  const narrow = ["git apply ../../code.diff", "git restore -s X 'src/*.ts'"];
  expect(nested.wrong({ pass: narrow, refuse: pass.slice(1) })).toEqual([]);
});

test("no write hides behind an exit that isn't reached, an option, or a tool that the guard doesn't know", () => {
  const t = guardedTeam();
  const before = ["for f in $(make); do exit 1; done", "while ! make; do exit 1; done", "return 0"];
  const refuse = [...before.map((it) => `${it}; touch ../web/x`), "yarn --cwd ../web", "codex exec -C ../web hi"];
  const pass = ["exit; touch ../web/x", "yarn --frozen-lockfile", "cd ../web; yarn -v", "codex exec -C src hi"];
  expect(t.wrong({ pass, refuse })).toEqual([]);
  const why = (tool, input) => judge(t.setting, { tool, input, cwd: t.root })?.why;
  expect(why("Artifact", { file_path: ".aipass/keys/api.key" })).toBe("keys");
  expect(why("write_file", { path: "agents/web/x" })).toBe("theirs");
  expect(why("Artifact", { file_path: "agents/web/x" })).toBeUndefined();
});
