import fs from "node:fs";
import type { Socket } from "node:net";
import path from "node:path";
import { lstatIfExists } from "../base/files";
import { liveness } from "../base/process";
import type { Env } from "../team/find";
import { epochHolder, onReadOnlyDisk } from "../team/heartbeat";
import { builtEnv, readInstall, writerScript } from "../team/install";
import { NO_NODE } from "../team/node";
import { type TeamPaths, teamPaths } from "../team/paths";
import { teamInForce } from "../team/team";

/** The writer's exit code when another is already there. */
export const EXIT_BUSY = 3;
/** V8 would keep the tens of megabytes that a burst made it take. */
const HEAP = ["--max-semi-space-size=8"];
const MAX_LOG = 1024 * 1024;

/** A writer must start even where it can have no log, to wait for the disk. */
function openLog(paths: TeamPaths): number | "ignore" {
  try {
    fs.mkdirSync(paths.run, { recursive: true });
    if ((lstatIfExists(paths.writerLog)?.size ?? 0) > MAX_LOG) fs.renameSync(paths.writerLog, `${paths.writerLog}.1`);
    return fs.openSync(paths.writerLog, "a");
  } catch {
    return "ignore";
  }
}

export interface Launch {
  /** Set once the process has given up: `busy` if another writer holds the team, or else why. */
  ended?: "busy" | { failure: string };
}

/** Starts a detached writer from what `init` recorded. Throws where that can't be done, as inside a sandbox. */
export function launchWriter(root: string, env: Env): Launch {
  const paths = teamPaths(root);
  const install = readInstall(paths);
  if (!onReadOnlyDisk(paths)) fs.accessSync(paths.local, fs.constants.W_OK);
  const log = openLog(paths);
  const launch: Launch = {};
  try {
    const { spawn } = require("node:child_process") as typeof import("node:child_process");
    const child = spawn(install.node, [...HEAP, writerScript(install), root], {
      cwd: path.parse(root).root,
      env: builtEnv(install, teamInForce(root)?.config.env ?? [], env),
      stdio: ["ignore", "pipe", log],
      detached: true,
      windowsHide: true,
    })
      .on("error", (error) => {
        launch.ended = { failure: error.message };
      })
      .on("close", (code) => {
        if (code === NO_NODE) launch.ended = { failure: "The recorded Node is gone. Run `aipass init`." };
        launch.ended ??= code === 1 ? { failure: `See ${paths.writerLog}` } : "busy";
      });
    child.unref();
    // A writer that can't start says why on this pipe, which needs no disk.
    (child.stdout as Socket | null)?.unref().on("data", (failure: Buffer) => {
      launch.ended = { failure: failure.toString() };
    });
  } finally {
    if (log !== "ignore") fs.closeSync(log);
  }
  return launch;
}

/** For a process that has left a result. A writer that crashed is needed now; one that the operator stopped stays so. */
export function relaunchIfCrashed(root: string): void {
  const writer = epochHolder(teamPaths(root));
  if (writer && liveness(writer) === "dead") launchWriter(root, process.env);
}
