// Runs one of the operator's lines on agents' code, with a time limit and a log of bounded size.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { processId, sleep } from "../../base/process";
import { maskSecrets } from "../../message/secrets";
import type { Confinement } from "../../sandbox/confinement";
import { runConfined } from "../../sandbox/run";
import type { TeamPaths } from "../../team/paths";
import { signalRun } from "../wake/kill";

/** Of the start of the output, and of its end. */
const KEPT = 128 * 1024;
/** As `timeout` gives. */
const TIMED_OUT = 124;

export interface Line {
  /** Marks its processes, so that none is left behind. */
  id: string;
  line: string;
  cwd: string;
  minutes: number;
  /** With none, it runs as it is. */
  sandbox?: { confinement: Confinement; preamble: string; paths: TeamPaths };
}

export async function runLine({ id, line, cwd, minutes, sandbox }: Line): Promise<{ exit: number; log: string }> {
  let [head, tail, isLate, isCut] = ["", "", false, false];
  let killAll = (): void => {};
  let closed: Promise<unknown> | undefined;
  const watch = (child: ChildProcess): ChildProcess => {
    const known = child.pid ? processId(child.pid) : undefined;
    killAll = () => signalRun(id, known, "SIGKILL", known ? [known] : []);
    closed = once(child, "close").catch(() => {});
    for (const stream of [child.stdout, child.stderr])
      stream?.setEncoding("utf8").on("data", (chunk: string) => {
        if (head.length < KEPT) head += chunk;
        else [isCut, tail] = [isCut || tail.length + chunk.length > KEPT, (tail + chunk).slice(-KEPT)];
      });
    return child;
  };
  const timer = setTimeout(
    () => {
      isLate = true;
      killAll();
    },
    Math.min(minutes * 60_000, 2 ** 31 - 1),
  );
  const script = `exec 2>&1; export CI=true AIPASS_RUN=${id}\n${line}`;
  const stdio: ("ignore" | "pipe")[] = ["ignore", "pipe", "pipe"];
  try {
    const how = { shell: "/bin/sh", line: script, cwd, stdio, watch };
    const { status, refused } = sandbox
      ? await runConfined(sandbox.confinement, { ...how, ...sandbox })
      : await once(watch(spawn(how.shell, ["-c", script], { cwd, stdio, detached: true })), "exit").then(([code]) => ({
          status: (code as number | null) ?? 1,
          refused: [],
        }));
    killAll();
    await Promise.race([closed, sleep(1000)]);
    const late = isLate ? [`It was ended after ${minutes} minutes (landing.minutes).`] : [];
    const notes = [...refused.slice(0, 20), ...late].map((note) => `[aipass] ${note}\n`).join("");
    const log = maskSecrets(`${head}${isCut ? "\n[output is left out here]\n" : ""}${tail}${notes}`);
    return { exit: isLate ? TIMED_OUT : status, log };
  } finally {
    clearTimeout(timer);
  }
}
