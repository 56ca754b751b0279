// Running a failing command for a report. It runs here, as the sender and inside the sender's sandbox.

import { spawn, spawnSync } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { refuse } from "../../base/errors";
import { isWindows } from "../../base/platform";
import { groupOf, signal } from "../../base/process";
import { printable } from "../../base/text";
import type { Caller } from "../../client/caller";
import { fenced } from "../../message/report";
import { maskSecrets } from "../../message/secrets";
import { teamPath } from "../../team/team";

const HEAD = 1500;
const TAIL = 4500;
/** Under the two minutes that agents' shell tools allow a command. */
const TIMEOUT_S = 90;
/** More is kept than is shown, so that a secret at the cut is still known for one. */
const MARGIN = 8000;
const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

function capture({ cwd, env }: Caller, command: string): Promise<{ output: string; ending: string }> {
  const grouped = !isWindows;
  const child = spawn(command, { shell: true, cwd, env, stdio: ["ignore", "pipe", "pipe"], detached: grouped });
  const end = (): void => (child.pid ? signal(groupOf(child.pid), "SIGKILL") : undefined);
  // In a group of its own, it gets none of the signals that end this process.
  const interrupted = (name: NodeJS.Signals): void => {
    end();
    if (!process.listenerCount(name)) process.kill(process.pid, name);
  };
  for (const name of INTERRUPTS) process.once(name, interrupted);
  let [head, tail, skipped, late] = ["", "", false, false];
  const add = (chunk: string): void => {
    const room = Math.max(0, HEAD + MARGIN - head.length);
    head += chunk.slice(0, room);
    tail += chunk.slice(room);
    skipped ||= tail.length > TAIL + MARGIN;
    tail = tail.slice(-TAIL - MARGIN);
  };
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", add);
  const timer = setTimeout(() => {
    late = true;
    end();
  }, TIMEOUT_S * 1000);
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", () => {
      clearTimeout(timer);
      end();
      // A daemon that it started would hold these open for good.
      setTimeout(() => {
        for (const stream of [child.stdout, child.stderr]) stream.destroy();
      }, 1000).unref();
    });
    child.on("close", (code, killedBy) => {
      for (const name of INTERRUPTS) process.off(name, interrupted);
      const ending = late
        ? `it was still running after ${TIMEOUT_S} s`
        : code === null
          ? `it was killed by ${killedBy}`
          : `exit code ${code}`;
      resolve({ output: skipped ? `${head}\n${tail}` : head + tail, ending });
    });
  });
}

function commitOf({ cwd, env }: Caller): string {
  const git = (...args: string[]): string =>
    spawnSync("git", args, { cwd, env, encoding: "utf8" }).stdout?.trim() ?? "";
  const commit = git("rev-parse", "--verify", "--quiet", "HEAD");
  return (
    commit &&
    `, at commit ${commit}${git("--no-optional-locks", "status", "--porcelain", "-uno") ? " with uncommitted changes" : ""}`
  );
}

/** `aipass` is always allowed, so --run must not be a way round the trust `listed`. */
function checkListed({ team, name, env }: Caller, command: string): void {
  if (env.AIPASS_TRUST !== "listed" || team.agents.get(name)?.runtime === "command") return;
  const listed = team.agents.get(name)?.commands ?? [];
  if (/^[\w@%+=:,./ -]+$/.test(command) && listed.some((it) => `${command} `.startsWith(`${it.trim()} `))) return;
  refuse(
    `In this run, --run takes only a listed command with plain words (${listed.join(", ") || "there are none"}). Use --where.`,
  );
}

export async function evidenceOf(caller: Caller, command: string): Promise<{ where: string; evidence: string }> {
  checkListed(caller, command);
  const { output, ending } = await capture(caller, command);
  const clean = printable(maskSecrets(stripVTControlCharacters(output))).trim();
  const trimmed =
    clean.length > HEAD + TAIL
      ? `${clean.slice(0, HEAD)}\n[… left out …]\n${clean.slice(-TAIL)}`.toWellFormed()
      : clean;
  return {
    where: `In ${teamPath(caller.team.root, caller.cwd)}${commitOf(caller)}:\n\n${fenced(maskSecrets(command))}`,
    evidence: trimmed ? `Its output (${ending}):\n\n${fenced(trimmed)}` : `No output (${ending}).`,
  };
}
