import { spawn } from "node:child_process";
import fs from "node:fs";
import { messageOf, quietly } from "../../base/errors";
import { isWindows } from "../../base/platform";
import { groupOf, signal } from "../../base/process";
import { oneLine } from "../../base/text";
import type { Env } from "../../team/find";

/** The writer has no session's variables. By this one, players and `notify-send` find the user's desktop. */
function desktopEnv(): Env {
  const dir = `/run/user/${process.getuid?.()}`;
  return fs.existsSync(dir) ? { XDG_RUNTIME_DIR: dir, ...process.env } : process.env;
}

interface Program {
  /** With no `args`, a shell line. */
  program: string;
  args?: string[];
  cwd: string;
  input?: string;
  seconds: number;
}

/** Runs a program beside the writer, for a limited time. Gives what went wrong, if anything. */
export function runProgram({ program, args, cwd, input = "", seconds }: Program): Promise<string | undefined> {
  return new Promise<string | undefined>((resolve) => {
    const options = { cwd, env: desktopEnv(), shell: !args, detached: !isWindows, windowsHide: true };
    const child = spawn(program, args ?? [], { ...options, stdio: ["pipe", "ignore", "ignore"] });
    const timer = setTimeout(() => {
      // It may be another user's by now.
      quietly(() => child.pid && signal(groupOf(child.pid), "SIGKILL"));
      resolve(`was ended after ${seconds} seconds`);
    }, seconds * 1000);
    const finish = (failure?: string): void => {
      clearTimeout(timer);
      resolve(failure);
    };
    child.on("error", (error) => finish(`can't be started (${oneLine(error.message)})`));
    child.on("exit", (code, killedBy) =>
      finish(code === 0 ? undefined : `ended with ${killedBy ?? `exit code ${code}`}`),
    );
    // It need not read its input.
    child.stdin.on("error", () => {}).end(input);
  }).catch((error) => `can't be started (${oneLine(messageOf(error))})`);
}
