// `set-up.js ROOT AGENT` readies an agent's worktree. It prints nothing unless that fails.

import { createHash } from "node:crypto";
import path from "node:path";
import { fail, messageOf } from "../../base/errors";
import { isWindows, USE_WSL } from "../../base/platform";
import { write } from "../../base/terminal";
import { endOf, quoted, shellWord } from "../../base/text";
import { readUntrusted } from "../../base/untrusted";
import { newId } from "../../message/id";
import { confinementOf } from "../../sandbox/confinement";
import { sandboxObstacle } from "../../sandbox/machine";
import type { AgentSetup } from "../../sandbox/policy";
import { preamble, prepareConfinement } from "../../sandbox/prepare";
import { topOf } from "../../team/checkout";
import { requireSetUp } from "../../team/install";
import { gitIn, listed } from "../../team/project-git";
import { agentNamed, loadTeam } from "../../team/team";
import { type Line, runLine } from "./line";

const MANIFESTS =
  `package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock
  bun.lockb .npmrc .yarnrc.yml Cargo.toml Cargo.lock go.mod go.sum go.work pyproject.toml uv.lock poetry.lock Pipfile.lock
  requirements*.txt setup.py setup.cfg Gemfile Gemfile.lock composer.json composer.lock pom.xml *.gradle *.gradle.kts
  mix.exs mix.lock *.csproj`.split(/\s+/);

function fingerprint({ agent: { dir } }: AgentSetup, line: string): string {
  const patterns = MANIFESTS.map((name) => `:(glob)**/${name}`);
  const files = listed(gitIn(process, dir).run("ls-files", "-z", "--", ...patterns));
  const hash = createHash("sha256").update(line);
  for (const file of files.map((it) => path.join(dir, it)))
    hash.update(`\0${file}\0`).update(readUntrusted(path.dirname(file), path.basename(file), 2 ** 27) ?? "");
  return hash.digest("hex");
}

function sandboxFor(setup: AgentSetup): Line["sandbox"] {
  const { team, install } = setup;
  if (process.env.AIPASS_CONFINED || !team.config.landing.sandbox) return undefined;
  const obstacle = sandboxObstacle(install.env);
  if (obstacle) fail(`landing.setup was not run, because ${obstacle}.`);
  prepareConfinement(setup);
  const confinement = confinementOf(setup);
  return { confinement, preamble: preamble(setup.install.env, confinement.ports), paths: team.paths };
}

async function main([root = "", name = ""]: string[]): Promise<void> {
  const team = loadTeam(root);
  const setup = { team, agent: agentNamed(team, name), install: requireSetUp(team.paths) };
  const { dir } = setup.agent;
  const { setup: line, minutes } = team.config.landing;
  if (!line) return;
  if (isWindows) fail(`landing.setup can't run on Windows. ${USE_WSL}.`);
  // Beside what was installed, so that `git clean` takes both.
  const [stamp, hash] = [".aipass/set-up", fingerprint(setup, line)];
  if (readUntrusted(path.join(dir, ".aipass"), "set-up", 100)?.toString() === hash) return;
  const below = shellWord(path.relative(topOf(root), root));
  const steps = `rm -f ${stamp} && (cd ./${below} && /bin/sh -c ${shellWord(line)}) && printf ${hash} > ${stamp}`;
  const id = `${process.env.AIPASS_RUN ?? ""}${newId()}`.replace(/\W/g, "");
  const { exit, log } = await runLine({ id, line: steps, cwd: dir, minutes, sandbox: sandboxFor(setup) });
  if (exit) fail(`\`${line}\` exits with ${exit}:\n${quoted(endOf(log, 2000))}`);
}

main(process.argv.slice(2)).then(
  () => process.exit(0),
  (error) => {
    write(1, `The worktree is not set up. ${messageOf(error)}\n`);
    process.exit(1);
  },
);
