import fs from "node:fs";
import path from "node:path";
import { lstatIfExists, readIfExists } from "../team/files";
import type { Env } from "../team/find";
import { builtEnv, readInstall, writerScript } from "../team/install";
import { teamPaths } from "../team/paths";
import { teamInForce } from "../team/team";

/** The writer's exit code when another is already there. */
export const EXIT_BUSY = 3;
const MAX_LOG = 1024 * 1024;

/** Where a writer that can't start leaves the reason. */
export function failureFile(root: string): string {
  return path.join(teamPaths(root).run, "writer.failure");
}

export interface Launch {
  /** Set once the process has ended: `busy` if another writer holds the team, or else why. */
  ended?: "busy" | { failure: string };
}

/** Starts a detached writer from what `init` recorded. Throws where that can't be done, as inside a sandbox. */
export function launchWriter(root: string, env: Env): Launch {
  const paths = teamPaths(root);
  const install = readInstall(paths);
  fs.accessSync(paths.local, fs.constants.W_OK);
  fs.mkdirSync(paths.run, { recursive: true });
  if ((lstatIfExists(paths.writerLog)?.size ?? 0) > MAX_LOG) fs.renameSync(paths.writerLog, `${paths.writerLog}.1`);
  const log = fs.openSync(paths.writerLog, "a");
  const launch: Launch = {};
  try {
    const { spawn } = require("node:child_process") as typeof import("node:child_process");
    spawn(install.node, [writerScript(install), root], {
      cwd: path.parse(root).root,
      env: builtEnv(install, teamInForce(root)?.config.env ?? [], env),
      stdio: ["ignore", log, log],
      detached: true,
      windowsHide: true,
    })
      .on("error", (error) => {
        launch.ended = { failure: error.message };
      })
      .on("exit", (code) => {
        const failure = code === 1 && (readIfExists(failureFile(root))?.toString() ?? `see ${paths.writerLog}`);
        launch.ended = failure ? { failure } : "busy";
      })
      .unref();
  } finally {
    fs.closeSync(log);
  }
  return launch;
}
