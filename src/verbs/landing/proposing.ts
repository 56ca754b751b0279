// The set-up and the check that a project's own files call for.

import fs from "node:fs";
import path from "node:path";
import { valueAt } from "../../base/tree";
import { readManifest } from "../team/workspace";

export interface LandingLines {
  setup?: string;
  check?: string;
}

/** The first whose file is there. */
const NODE: [file: string, setup: string, check: string][] = [
  ["pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"],
  ["bun.lock", "bun install --frozen-lockfile", "bun run test"],
  ["bun.lockb", "bun install --frozen-lockfile", "bun run test"],
  [".yarnrc.yml", "yarn install --immutable", "yarn test"],
  ["yarn.lock", "yarn install --frozen-lockfile", "yarn test"],
  ["package-lock.json", "npm ci", "npm test"],
  ["npm-shrinkwrap.json", "npm ci", "npm test"],
  ["pnpm-workspace.yaml", "pnpm install --no-lockfile", "pnpm test"],
  ["package.json", "npm install --no-package-lock", "npm test"],
];

/** Each needs its file, and the words in it. */
const OTHERS: [file: string, words: RegExp, lines: LandingLines][] = [
  ["Cargo.toml", /^/, { setup: "cargo fetch", check: "cargo test --workspace" }],
  ["go.mod", /^/, { setup: "go mod download", check: "go test ./..." }],
  ["uv.lock", /^name = "pytest"/m, { setup: "uv sync --frozen", check: "uv run --frozen pytest" }],
  ["pom.xml", /^/, { check: "mvn --batch-mode verify" }],
  ["gradlew", /^/, { check: "./gradlew --no-daemon check" }],
  ["Makefile", /^test\s*:/m, { check: "make test" }],
  ["pytest.ini", /^/, { check: "python3 -m pytest" }],
  ["pyproject.toml", /^\[tool\.pytest/m, { check: "python3 -m pytest" }],
];

export function proposedLines(root: string): LandingLines {
  const has = (file: string): boolean => fs.existsSync(path.join(root, file));
  const [, setup, check] = (has("package.json") && NODE.find(([file]) => has(file))) || [];
  const test = valueAt(readManifest(path.join(root, "package.json")), ["scripts", "test"]);
  if (typeof test === "string" && !test.includes("no test specified")) return { setup, check };
  const other = OTHERS.find(([file, words]) => has(file) && words.test(fs.readFileSync(path.join(root, file), "utf8")));
  return other?.[2] ?? { setup };
}
