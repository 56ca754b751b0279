// Runs a shell line inside the sandbox. The library keeps one network policy for a whole process, so a process does
// this only once at a time, and the writer never does.

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { isLinux, processes } from "../base/platform";
import { signal } from "../base/process";
import { shellWord } from "../base/text";
import type { Env } from "../team/find";
import { PACKAGE_DIR } from "../team/install";
import type { TeamPaths } from "../team/paths";
import { allowedHosts, type Confinement } from "./confinement";
import { holdPlaceholders } from "./placeholders";

export interface ConfinedLine {
  shell: string;
  line: string;
  /** Shell lines to run first. */
  preamble: string;
  cwd: string;
  stdio: StdioOptions;
  paths: TeamPaths;
  watch?(child: ChildProcess): void;
  /** A temporary folder that outlasts the line. */
  temp?: string;
}

/** An interrupt for the line itself. To bubblewrap it would be the end, with no time for the line to tidy up. */
function interrupt(bwrap: number): void {
  const inside = processes().find(({ parent }) => parent === bwrap)?.pid;
  signal(-(inside ?? bwrap), "SIGINT");
}

/** Gives its exit status, and a line for each connection that was refused. */
export async function runConfined(
  confinement: Confinement,
  how: ConfinedLine,
): Promise<{ status: number; refused: string[] }> {
  const { allowWrite, denyWrite, denyRead, allowRead, deniedDomains, hiddenEnv } = confinement;
  const own = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-sandbox-")));
  const temp = how.temp ?? fs.mkdtempSync(path.join(own, "tmp-"));
  const vendor = path.join(PACKAGE_DIR, "dist", "vendor");
  // The library would protect further names in the current folder, and leave placeholders there. So it gets an empty one.
  process.chdir(own);
  process.env.CLAUDE_CODE_TMPDIR = temp;
  const release = await holdPlaceholders(path.join(how.paths.run, "placeholders"), confinement);
  try {
    await SandboxManager.initialize({
      filesystem: { allowWrite: [...allowWrite, temp], denyWrite, denyRead, allowRead },
      network: { allowedDomains: allowedHosts(confinement), deniedDomains, allowLocalBinding: true },
      seccomp: { applyPath: path.join(vendor, `apply-seccomp-${process.arch}`) },
      javaAgentJarPath: path.join(vendor, "srt-proxy-agent.jar"),
      ripgrep: { command: "/bin/sh", args: ["-c", ":"] },
      allowPty: true,
    });
    // In variables, because each layer of the wrapping would quote them again.
    const inner = 'eval "$AIPASS_PREAMBLE"; set -- "$AIPASS_LINE"; unset AIPASS_PREAMBLE AIPASS_LINE';
    const wrapped = await SandboxManager.wrapWithSandbox(`${inner}; exec ${shellWord(how.shell)} -c "$1"`, "bash");
    const env: Env = { ...process.env, AIPASS_PREAMBLE: how.preamble, AIPASS_LINE: how.line };
    for (const name of hiddenEnv) delete env[name];
    const child = spawn("bash", ["-c", wrapped], {
      cwd: how.cwd,
      env,
      stdio: how.stdio,
      detached: isLinux,
    });
    how.watch?.(child);
    const listeners = {
      SIGINT: (): void => void (child.pid && isLinux && interrupt(child.pid)),
      SIGTERM: (): void => void child.kill("SIGKILL"),
    };
    for (const [name, listener] of Object.entries(listeners)) process.on(name, listener);
    const [code, killedBy] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
    for (const [name, listener] of Object.entries(listeners)) process.off(name, listener);
    const refused = SandboxManager.getSandboxViolationStore()
      .getViolations()
      .map(({ line }) => line);
    return { status: code ?? 128 + os.constants.signals[killedBy], refused: [...new Set(refused)] };
  } finally {
    SandboxManager.cleanupAfterCommand();
    await SandboxManager.reset();
    await release();
    process.chdir("/");
    fs.rmSync(own, { recursive: true, force: true });
  }
}
