import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { within } from "../../src/base/files";
import { judge } from "../../src/guard/judge";
import { confinementOf } from "../../src/sandbox/confinement";
import { findObstacle } from "../../src/sandbox/machine";
import { cachesOf, registriesOf } from "../../src/sandbox/packages";
import { prepareConfinement } from "../../src/sandbox/prepare";
import { stopsIn } from "../../src/sandbox/stopped";
import { teamFrom } from "../../src/team/team";
import { emptyProject } from "../support/project";
import { emptyFolder } from "../support/team";

const FOLDERS = [
  "",
  "agents/api/",
  "agents/api/inner/",
  "agents/web/",
  "pk/a/",
  "pk/a/b/",
  "docs/",
  "../home/.ssh/",
  "../home/.aws/",
];
const NAMES = [
  "a.ts",
  "CLAUDE.md",
  "package.json",
  ".env",
  "dist/x.js",
  ".claude/settings.json",
  ".aipass/identity.md",
];
const FILES = [...FOLDERS.flatMap((dir) => NAMES.map((name) => dir + name)), ".aipass/keys/team.key"];
const GRANTS = [
  ...["pk/**/dist", "pk/*", "**/*.ts", "*.md", "*", ".", "docs", "{docs,pk/a}/*.json", "pk/**", "**/dist/**"],
  ...["agents", "agents/web", "agents/web/dist", "agents/*/a.ts", "agents/web/CLAUDE.md", ".aipass"],
];

function project() {
  // Outside /tmp, which the guard leaves open.
  const t = emptyFolder("shop", "/var/tmp");
  for (const file of FILES) t.put(file, "{}");
  const setupOf = (api = {}, more = {}) => {
    const agents = { api, web: {}, inner: { dir: "agents/api/inner" } };
    const team = teamFrom(t.root, { version: 1, name: "t", agents, ...more });
    return { team, agent: team.agents.get("api"), install: { package: "/nowhere", env: t.env } };
  };
  return { t, setupOf };
}

test("the guard and the sandbox agree on every file that exists", () => {
  const { t, setupOf } = project();
  const settings = fc.record({
    writes: fc.subarray(GRANTS, { maxLength: 2 }),
    shared: fc.subarray(GRANTS, { maxLength: 1 }),
    reads: fc.subarray(["~/.aws", "~/.ssh/a.ts", "~", ".", "docs/.env"], { maxLength: 2 }),
    deny: fc.subarray(["Read(.env)", "Read(./docs/**)", "Edit(/pk/a/b)", "Edit(package.json)"], { maxLength: 2 }),
  });
  const agree = ({ writes, shared, reads, deny }) => {
    t.put(".claude/settings.json", JSON.stringify({ permissions: { deny } }));
    const setup = setupOf({ writes, reads }, { shared });
    const lists = confinementOf(setup);
    const has = (list, file) => lists[list].some((dir) => within(dir, file));
    const differences = FILES.map((file) => t.at(file)).flatMap((file) => {
      const passes = (tool) =>
        !judge({ ...setup, env: t.env, grants: [] }, { tool, input: { file_path: file }, cwd: t.root });
      const writable = has("allowWrite", file) && !has("denyWrite", file);
      const readable = !has("denyRead", file) || has("allowRead", file);
      // A sandbox can't close a name at any depth, and a .aipass that is nobody's means nothing.
      const isInTeam = within(t.root, file) && !/\/(pk\/.*|docs\/)\.aipass/.test(file);
      // What a sandbox closes inside an open folder, it can't open again.
      const isClosedWhole = within(t.at("agents/api/inner"), file) && !writable;
      return [
        isInTeam && !isClosedWhole && writable !== passes("Write") && `write ${file}`,
        readable !== passes("Read") && `read ${file}`,
      ];
    });
    expect(differences.filter(Boolean)).toEqual([]);
  };
  fc.assert(fc.property(settings, agree), { seed: 1, numRuns: 40 });
});

test("a granted folder is made before the sandbox starts, in each package that could have it", () => {
  const { t, setupOf } = project();
  for (const file of ["pk/new/package.json", "pk/new/src/a.ts"]) t.put(file, "{}");
  prepareConfinement(setupOf({ writes: ["pk/**/dist", "tests/api", "NOTES.md"] }));
  const made = ["pk/new/dist", "tests/api", "pk/new/src/dist", "NOTES.md"].map((it) => fs.existsSync(t.at(it)));
  expect(made).toEqual([true, true, false, false]);
});

test("a denied file is closed in every worktree, and in a shared checkout its removal is never staged", () => {
  const t = emptyProject(
    { "agents/api/secret": "", ".claude/settings.json": '{"permissions": {"deny": ["Read(secret)"]}}' },
    emptyFolder("shop", "/var/tmp"),
  );
  t.put("../tree/secret", "");
  const team = teamFrom(t.root, {
    version: 1,
    name: "t",
    agents: { api: {}, dev: { worktree: true, dir: "../tree" } },
  });
  const setup = { team, agent: team.agents.get("api"), install: { package: "/nowhere", env: t.env } };
  prepareConfinement(setup);
  expect(confinementOf(setup).denyRead).toContain(t.at("../tree/secret"));
  const refused = (command) =>
    judge({ ...setup, env: t.env, grants: [] }, { tool: "Bash", input: { command }, cwd: t.dirOf("api") });
  const lines = [
    "git add -- .",
    "git commit -m x -- .",
    "git reset --soft upstream/main",
    "git reset feature/x",
    "git update-ref refs/heads/main HEAD~",
  ];
  expect([...lines, "git add -- a.ts"].filter(refused)).toEqual(lines);
});

test("the registries are those that the project and the user name, and never an agent's", () => {
  const t = emptyFolder();
  t.put(".npmrc", "\ufeff@acme:registry=https://npm.acme.test/\r\n# registry=https://old.test/\r\n");
  t.put(
    "pyproject.toml",
    '[project.urls]\nhome = "https://home.test"\n[[tool.uv.index]]\nurl = "https://u:p@py.acme.test:8443/simple"',
  );
  t.put("../home/.m2/settings.xml", "<mirrors><mirror>\n<url>https://maven.acme.test/all</url></mirror></mirrors>");
  t.put("agents/api/.npmrc", "registry=https://mine.test/");
  const hosts = registriesOf(t.root, { ...t.env, GOPROXY: "https://go.acme.test,direct" });
  expect(hosts.filter((host) => host.includes(".test"))).toEqual([
    "npm.acme.test",
    "py.acme.test:8443",
    "maven.acme.test",
    "go.acme.test",
  ]);
});

test("each installed package manager's cache is opened, at the platform's place", () => {
  const t = emptyFolder();
  for (const program of ["pnpm", "pip", "go"]) t.put(`bin/${program}`, "");
  const caches = (platform) =>
    cachesOf({ HOME: "/h", PATH: t.at("bin") }, platform).map((it) => path.relative("/h", it));
  t.put(".npmrc", "cache = ~/moved\r\nstore-dir=/big/store\r\n");
  expect(cachesOf({ HOME: t.root })).toEqual([t.at("moved/_cacache"), t.at("moved/_logs"), "/big/store"]);
  const go = ["go/pkg/mod", "go/pkg/sumdb"];
  expect(caches("linux")).toEqual([".cache/pnpm", ".local/share/pnpm/store", ".cache/pip", ".cache/go-build", ...go]);
  expect(caches("darwin")).toEqual([
    "Library/Caches/pnpm",
    "Library/pnpm/store",
    "Library/Caches/pip",
    "Library/Caches/go-build",
    ...go,
  ]);
});

test.runIf(process.platform === "linux")(
  "where the sandbox can't start, the reason holds the command that mends it",
  () => {
    const t = emptyFolder();
    expect(findObstacle({ PATH: t.at("bin") })).toContain("apt install bubblewrap socat");
    for (const program of ["socat", "bash", "which", "bwrap"]) {
      t.put(`bin/${program}`, "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1");
      fs.chmodSync(t.at("bin", program), 0o755);
    }
    t.put("restricted", "1\n");
    expect(findObstacle({ PATH: t.at("bin") }, t.at("restricted"))).toMatch(
      /bin\/bwrap flags=\(unconfined\).*reload apparmor/,
    );
    expect(findObstacle({ PATH: t.at("bin") }, t.at("none"))).toContain("setting up uid map");
  },
);

test("what was stopped is read from real tools' messages, and ordinary failures are left alone", () => {
  const { t, setupOf } = project();
  const found = (line) =>
    stopsIn(setupOf(), line, t.dirOf("api")).map(
      ({ kind, target, owner }) => `${kind} ${path.basename(target)} ${owner}`,
    );
  expect(found("touch: cannot touch '../web/x': Read-only file system")).toEqual(["write x web"]);
  expect(found("sh: 3: cannot create ../../stray: Read-only file system")).toEqual(["write stray operator"]);
  expect(found(`cat: ${t.env.HOME}/.aws/config: No such file or directory`)).toEqual(["read config operator"]);
  expect(found("deny network-outbound example.test:443 (host is not on the allow list)")).toEqual([
    "host example.test operator",
  ]);
  expect(found("cat: ../web/missing: No such file or directory\ngetaddrinfo ENOTFOUND pypi.org")).toEqual([]);
});
