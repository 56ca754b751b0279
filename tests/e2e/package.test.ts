// The package as users get it: from a fresh clone, from a tarball and from a git URL.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { emptyFolder, REPO, run, scratch } from "../support/team";

/** A repository of the working tree's files, as a clone would have them. */
function freshClone() {
  const t = emptyFolder("clone");
  const files = execFileSync("git", ["ls-files", "-zco", "--exclude-standard"], { cwd: REPO, encoding: "utf8" });
  for (const file of files.split("\0").filter((it) => it && fs.existsSync(path.join(REPO, it)))) {
    fs.cpSync(path.join(REPO, file), t.at(file));
  }
  t.git("init", "-q");
  t.git("add", "-A");
  t.git("commit", "-qm", "all");
  return t;
}

/** npm keeps this machine's settings, to reach its registry; it starts no writer. */
async function npm(cwd, ...args) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
  );
  const result = await run("npm", args, { cwd, env });
  expect(result.code, result.stderr).toBe(0);
  return result.stdout;
}

async function installAndUse(spec) {
  const t = emptyFolder("my project");
  t.put("package.json", "{}");
  await npm(t.root, "install", "--no-audit", "--no-fund", spec);
  const env = { ...t.env, PATH: `${t.at("node_modules/.bin")}:${t.env.PATH}` };
  const sh = async (line) => {
    const result = await run("sh", ["-ec", line], { cwd: t.root, env });
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  };
  const quickStart = `aipass init
    aipass agent add api --dir packages/api
    aipass agent add web --dir packages/web
    (cd packages/api && aipass email @web "Path fails on dotted names" "stem('a.b.ts') gives a; expected a.b")
    cat .aipass/mail/web/new/*.md
    git -C .aipass/audit log --show-signature -- mail/web`;
  expect(await sh(quickStart)).toMatch(/from: "api"[\s\S]*Good "git" signature for api@my-project/);
  expect(await sh("drone @ai_mail inbox @web")).toContain("1 unread");

  t.put(
    "use.mts",
    `import { openTeam, type Sent } from "aipass-mail";
    const sent: Sent = await openTeam().email({ to: "web", subject: "Typed" });
    // @ts-expect-error a subject is required
    export const wrong = () => openTeam().email({ to: "web" });
    export const status: string = sent.status;`,
  );
  await sh(`"${REPO}/node_modules/.bin/tsc" --strict --module nodenext --target es2022 use.mts`);
  expect(await sh(`node -e 'import("./use.mjs").then((it) => console.log(it.status))'`)).toBe("delivered\n");
  expect(t.read(".aipass/audit/.git/aipass/install.json")).toContain(t.at("node_modules/aipass-mail"));
}

test("npm start plays the story on a fresh clone, and the packed package does the same job", async () => {
  const clone = freshClone();
  await npm(clone.root, "run", "prestart");
  const { code, stdout, stderr } = await run("npm", ["start"], {
    cwd: clone.root,
    env: { ...clone.env, TMPDIR: scratch() },
  });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/belongs to @handbook[\s\S]*2 landed, 1 sent back[\s\S]*G land: t2/);
  await npm(clone.root, "pack");
  await installAndUse(clone.at(fs.readdirSync(clone.root).find((name) => name.endsWith(".tgz"))));
}, 300_000);

test("the package installs from a git URL", async () => {
  await installAndUse(`git+file://${freshClone().root}`);
}, 300_000);
