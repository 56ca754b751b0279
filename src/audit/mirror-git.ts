// Runs the git program on an audit: with no terminal, no prompt and no hook, and never for ever.

import type { ChildProcess } from "node:child_process";
import path from "node:path";
import { fail } from "../base/errors";
import { errorCode } from "../base/files";
import { isWindows } from "../base/platform";
import { groupOf, signal } from "../base/process";
import { oneLine } from "../base/text";
import type { Env } from "../team/find";

const SETTINGS = ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false", "log.showSignature=false"];
const ENV: Env = {
  // Not `ext::`, which runs a command, nor any other remote helper.
  GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  LC_ALL: "C",
  // A caller inside one of git's hooks has these set, for another repository.
  GIT_WORK_TREE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
};

export interface Repository {
  gitDir: string;
  env: Env;
  /** How long git may say nothing. A limit on the whole would fail every first push of a large audit. */
  silenceMs: number;
}

/** Hides the user, password and query of each URL in the text. */
export function masked(text: string): string {
  return text.replace(/(:\/\/)\S*@/g, "$1***@").replace(/(:\/\/[^\s?]*\?)[^\s']+/g, "$1***");
}

/** Git's own reason, without its progress and hints. */
function reasonIn(stdout: string, stderr: string): string {
  const rejection = /^!\t\S+\t(.*)/m.exec(stdout)?.[1];
  const lines = stderr.split(/[\r\n]+/).filter((line) => line && !/^hint:|objects:|^Delta |^Total /.test(line));
  return oneLine(masked(rejection ?? lines.slice(0, 2).join(" ")), 300).replace(/\.$/, "");
}

/** Returns what it printed. A failure's message is fit to show. */
export function git({ gitDir, env, silenceMs }: Repository, ...args: string[]): Promise<string> {
  const { spawn } = require("node:child_process") as typeof import("node:child_process");
  const child: ChildProcess = spawn("git", [`--git-dir=${gitDir}`, ...SETTINGS.flatMap((it) => ["-c", it]), ...args], {
    cwd: path.parse(gitDir).root,
    env: { ...env, ...ENV },
    stdio: ["ignore", "pipe", "pipe"],
    // A session of its own has no terminal for ssh to ask on, and can be ended with its helpers.
    detached: !isWindows,
    windowsHide: true,
  });
  return new Promise((resolve, reject) => {
    const stop = (): void => {
      if (child.pid) signal(groupOf(child.pid), "SIGKILL");
    };
    const timer = setTimeout(() => {
      stop();
      end(`no answer for ${silenceMs / 1000} seconds`);
    }, silenceMs);
    const out = { stdout: "", stderr: "" };
    const end = (problem?: string): void => {
      clearTimeout(timer);
      process.off("exit", stop);
      if (problem) reject(new Error(problem));
      else resolve(out.stdout);
    };
    process.on("exit", stop);
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.setEncoding("utf8").on("data", (text: string) => {
        out[name] = name === "stdout" ? out.stdout + text : (out.stderr + text).slice(-8000);
        timer.refresh();
      });
    }
    child.on("error", (error) => end(errorCode(error) === "ENOENT" ? "git is not on the PATH" : error.message));
    child.on("close", (code) => end(code === 0 ? undefined : reasonIn(out.stdout, out.stderr) || "git was stopped"));
  });
}

export async function countCommits(repository: Repository, ...selection: string[]): Promise<number> {
  const count = Number(await git(repository, "rev-list", "--count", ...selection, "--"));
  return Number.isInteger(count) ? count : fail("git gave no count");
}
