// A scratch team, driven through the built command line in an environment made from nothing.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { expect, inject, onTestFinished, vi } from "vitest";
import { explainFailure } from "./explain";

export const REPO = path.resolve(import.meta.dirname, "../..");
export const AIPASS = path.join(REPO, "bin/aipass.js");
export const library = () => createRequire(import.meta.url)(path.join(REPO, "dist/index.js"));
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function run(file, args, { input = "", ...options }) {
  const child = spawn(file, args, options);
  const out = { stdout: [], stderr: [] };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (chunk) => out[name].push(chunk));
  child.stdin.on("error", () => {});
  if (input !== null) child.stdin.end(input);
  const done = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code) => {
      resolve({ code, stdout: Buffer.concat(out.stdout).toString(), stderr: Buffer.concat(out.stderr).toString() });
    });
  });
  return Object.assign(done, { child });
}

/** The live processes whose command line holds all these words. */
export function processesWith(...words) {
  const lines = execFileSync("ps", ["-axww", "-o", "pid=,stat=,args="], { encoding: "utf8" }).split("\n");
  return lines
    .filter((line) => words.every((word) => line.includes(word)) && !/^\s*\d+ Z/.test(line))
    .map((line) => Number.parseInt(line, 10));
}

export function kill(pid, signal = "SIGKILL") {
  try {
    process.kill(pid, signal);
  } catch {}
}

/** A folder that is removed after the test, along with every process that names it. */
export function scratch(parent = os.tmpdir()) {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(parent, "aipass-test-")));
  onTestFinished(async () => {
    // A process that is in the middle of starting has no command line yet, and is found the next time.
    await vi.waitFor(
      async () => {
        for (let left = processesWith(dir); left.length; left = processesWith(dir)) {
          for (const pid of left) kill(pid);
          await sleep(10);
        }
        fs.rmSync(dir, { recursive: true, force: true });
      },
      { timeout: 9000 },
    );
  });
  return dir;
}

/** Commands for a folder that is, or will be, a team's root. */
export function teamAt(root, home = path.join(path.dirname(root), "home")) {
  for (const dir of [root, home]) fs.mkdirSync(dir, { recursive: true });
  const env = { PATH: inject("bin"), HOME: home };
  const at = (...parts) => path.resolve(root, ...parts);
  const beside = (who) => path.join(`${root}.worktrees`, who);
  const dirOf = (who) => (who === "operator" ? root : fs.existsSync(beside(who)) ? beside(who) : at("agents", who));
  const aipass = (args, { as = "operator", cwd = dirOf(as), env: more = {}, input = "" } = {}) =>
    run(process.execPath, [AIPASS, ...args], { cwd, env: { ...env, ...more }, input });
  const json = async (args, options) => {
    const result = await aipass([...args, "--json"], options);
    expect(result.code, result.stderr).toBe(0);
    return JSON.parse(result.stdout);
  };
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t", ...args], {
      cwd: root,
      env,
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: 1 << 28,
    });
  const audit = (...args) => git("-C", ".aipass/audit", ...args);
  /** Git's fsck trips over a pack that is merged away under it, so only a run that saw no such change counts. */
  const fsck = (...args) => {
    for (;;) {
      const folder = at(".aipass/audit/.git/objects/pack");
      const stamp = () => fs.statSync(folder, { bigint: true }).mtimeNs + fs.readdirSync(folder).join();
      const before = stamp();
      try {
        return audit("fsck", "--strict", ...args);
      } catch (error) {
        if (stamp() === before) throw error;
      }
    }
  };
  return {
    root,
    env,
    at,
    fsck,
    dirOf,
    aipass,
    json,
    git,
    audit,
    /** The library, as that member. */
    as: (who) => library().openTeam({ cwd: dirOf(who), env }),
    /** The subjects of the audit's commits of one type, oldest first. */
    commits: (type) =>
      audit("log", "--reverse", "--format=%s")
        .split("\n")
        .filter((line) => line.startsWith(`${type}: `)),
    files: (who, folder = "new") => fs.readdirSync(at(".aipass/mail", who, folder)).sort(),
    outbox: (who, name = "") => path.join(dirOf(who), ".aipass/outbox", name),
    read: (file) => fs.readFileSync(at(file), "utf8"),
    put(file, content) {
      fs.mkdirSync(path.dirname(at(file)), { recursive: true });
      fs.writeFileSync(at(file), content);
    },
    editConfig(edit) {
      const config = JSON.parse(fs.readFileSync(at(".aipass/team.json"), "utf8"));
      edit(config);
      fs.writeFileSync(at(".aipass/team.json"), JSON.stringify(config));
    },
    writers: () => processesWith("writer.js", root),
    /** Runs `work` while no writer runs or can be started, as inside a sandbox. */
    async withoutWriter(work) {
      await json(["writer", "stop"]);
      const file = at(".aipass/audit/.git/aipass/install.json");
      const install = fs.readFileSync(file, "utf8");
      fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(install), node: "/no/such/node" }));
      try {
        return await work();
      } finally {
        fs.writeFileSync(file, install);
      }
    },
  };
}

export function emptyFolder(name = "shop", parent = undefined) {
  return teamAt(path.join(scratch(parent), name));
}

export async function makeTeam(agents = ["api", "web"], team = emptyFolder()) {
  explainFailure(team);
  await library().initTeam({ cwd: team.root, env: team.env });
  for (const name of agents) await team.as("operator").agent.add(name);
  return team;
}

/** Another install of this build. Returns its command line. */
export function installCopy(t, dir) {
  for (const part of ["bin", "dist", "templates"])
    fs.cpSync(path.join(REPO, part), path.join(dir, part), { recursive: true });
  fs.symlinkSync(path.join(REPO, "node_modules"), path.join(dir, "node_modules"));
  return (...args) => run("node", [path.join(dir, "bin/aipass.js"), ...args], { cwd: t.root, env: t.env });
}
