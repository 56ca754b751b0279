// A writer makes way for an upgraded package only once that can start: a package manager unpacks it file by file.

import { execFile } from "node:child_process";
import { lstatIfExists, stampOf } from "../base/files";
import { readInstall, requireSetUp, writerScript } from "../team/install";
import type { TeamPaths } from "../team/paths";
import type { HeartbeatFile } from "./heartbeat";

const MAX_PAUSE_MS = 60_000;

/** Changes when `init` records another install, or the package is upgraded. Empty while that is under way. */
function installStamp(paths: TeamPaths): string {
  try {
    // By its content, since a link from the backup changes the file's stamp.
    const install = readInstall(paths);
    return JSON.stringify([install, stampOf(lstatIfExists(writerScript(install)))]);
  } catch {
    return "";
  }
}

/** Gives what to call on every tick. */
export function upgradeFollower(paths: TeamPaths): (heartbeat: HeartbeatFile, makeWay: () => void) => void {
  const running = installStamp(paths);
  let last = running;
  let failures = 0;
  let nextTry = 0;
  return (heartbeat, makeWay) => {
    const stamp = installStamp(paths);
    const settled = stamp === last;
    last = stamp;
    if (!settled) failures = 0;
    if (!stamp || stamp === running || !settled || performance.now() < nextTry) return;
    nextTry = Number.POSITIVE_INFINITY;
    const install = requireSetUp(paths);
    // Given no team, the script only loads.
    execFile(install.node, [writerScript(install)], { env: install.env, timeout: MAX_PAUSE_MS }, (error) => {
      if (!error && installStamp(paths) === stamp) return makeWay();
      nextTry = performance.now() + Math.min(1000 * 2 ** failures++, MAX_PAUSE_MS);
      if (error)
        heartbeat.report(
          "upgrade",
          `The package in ${install.package} can't start, so the old writer goes on. If this lasts, reinstall it.`,
        );
    });
  };
}
