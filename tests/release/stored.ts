// Teams that released versions wrote. Each is an archive, with that version's answers about it and its declarations.
// The keys in them were made for the purpose, and guard nothing.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { REPO } from "../support/team";

export const TSC = path.join(REPO, "node_modules/.bin/tsc");
export const STORED = path.join(import.meta.dirname, "stored");

/** What doesn't depend on the day or the folder. */
export async function answersOf(t) {
  const operator = t.as("operator");
  const pick = (list, ...keys) => list.map((item) => keys.map((key) => item[key] ?? "").join(" | "));
  const inboxes = {};
  for (const agent of ["operator", "api", "web", "dev", "billing"])
    inboxes[agent] = pick(await operator.inbox({ agent, all: true, limit: 0 }), "id", "from", "state", "subject");
  return {
    inboxes,
    tasks: pick(await operator.task.list({ all: true, limit: 0 }), "id", "state", "owner", "title"),
    locks: pick(await operator.lock.list(), "name", "holder"),
    lessons: pick(await operator.lesson.list({ all: true, limit: 0 }), "id", "state"),
    roles: pick(await operator.role.list({ all: true }), "id", "state"),
    bugs: pick(await operator.bugs({ limit: 0 }), "id", "state", "ref"),
    errors: pick(await operator.errors.list({ limit: 0 }), "id", "state", "count"),
    runs: pick(await operator.runs({ limit: 0 }), "id", "agent", "outcome"),
    keys: pick(await operator.keys.list(), "name", "state", "fingerprint"),
    found: pick(await operator.search("日本語"), "id"),
  };
}

/** Without what belongs to one machine: the run folder, and the record of its install and its name. */
export async function store(t, version) {
  const answers = await answersOf(t);
  await t.as("operator").writer.stop();
  const head = t.audit("rev-parse", "HEAD").trim();
  const local = ["run", "audit/.git/aipass"].map((folder) => `--exclude=.aipass/${folder}`);
  const memory = fs.readdirSync(t.at("agents")).map((name) => `agents/${name}/.aipass`);
  fs.mkdirSync(STORED, { recursive: true });
  execFileSync(
    "tar",
    [
      "-czf",
      path.join(STORED, `${version}.tgz`),
      "--owner=0",
      "--group=0",
      ...local,
      "--exclude=team-root",
      ".aipass",
      ...memory,
    ],
    { cwd: t.root },
  );
  const types = t.at("../types");
  execFileSync(TSC, ["-p", "scripts/tsconfig.types.json", "--outDir", types], { cwd: REPO });
  execFileSync("tar", ["-czf", path.join(STORED, `${version}-types.tgz`), "--owner=0", "--group=0", "."], {
    cwd: types,
  });
  fs.writeFileSync(path.join(STORED, `${version}.json`), `${JSON.stringify({ head, answers }, null, 2)}\n`);
}
