// The writer's life: take the fence, recover, serve, and leave when it is no longer the right process.

import fs from "node:fs";
import net from "node:net";
import { isDiskError, messageOf, quietly } from "../base/errors";
import { listIfExists, removeFile, writeMakingDirs } from "../base/files";
import { diskTrouble } from "../team/heartbeat";
import { readInstall } from "../team/install";
import { makeHome } from "../team/layout";
import { teamPaths } from "../team/paths";
import { sweepPresence } from "../team/presence";
import { type Fence, takeFence } from "./fence";
import { HeartbeatFile, log } from "./heartbeat";
import { EXIT_BUSY, launchWriter } from "./launch";
import { Ledger } from "./ledger";
import { Loop } from "./loop";
import { settlePlace } from "./place";
import { sweepReceipts } from "./settle";
import { upgradeFollower } from "./upgrade";

const TICK_MS = 1000;
/** About the room that a start needs. */
const PROBE_BYTES = 256 * 1024;
/** Tells a supervisor of `writer run` to start it again. */
const EXIT_RESTART = 75;

function run(root: string, fence: Fence, supervised: boolean): void {
  const paths = teamPaths(root);
  const followUpgrade = upgradeFollower(paths);
  const isCopy = settlePlace(root);
  makeHome(paths);
  for (const member of listIfExists(paths.mail)) {
    const tmp = `${paths.mail}/${member}/tmp`;
    for (const name of listIfExists(tmp)) if (/^\.\w+\.tmp$/.test(name)) quietly(() => removeFile(`${tmp}/${name}`));
  }
  const heartbeat = new HeartbeatFile(paths);
  const ledger = new Ledger(root, () => {
    if (!fence.held()) throw new Error("another writer has taken over");
  });
  if (fs.existsSync(paths.rebuild)) ledger.forgetState();
  removeFile(paths.rebuild);
  const intact = (): boolean => fs.existsSync(paths.heartbeat) && fence.held();
  const loop = new Loop(root, ledger, heartbeat, intact, isCopy);

  const leave = (why: string, successor = false): never => {
    log(`Stopping: ${why}.`);
    try {
      if (intact() && loop.sound) ledger.checkpoint(2000);
      if (fence.held()) {
        ledger.close();
        removeFile(paths.heartbeat);
      }
      fence.release();
      if (successor && !supervised) launchWriter(root, process.env);
    } catch (error) {
      log(messageOf(error));
    }
    return process.exit(successor && supervised ? EXIT_RESTART : 0);
  };
  for (const name of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(name, () => leave(name));

  loop.start();
  log(`Writer ${process.pid} serves ${root}.`);

  let ticks = 0;
  let missing = 0;
  setInterval(() => {
    if (!fence.held()) leave("the team was deleted, or another writer has taken over");
    // Waits a tick: an `rm -r` may be half way.
    missing = intact() ? 0 : missing + 1;
    if (missing > 1) leave("its run folder was removed", true);
    followUpgrade(heartbeat, () => leave("the package has changed", true));
    if (!intact()) return;

    heartbeat.touch();
    // Less often in a large team, to stay idle when there is nothing to do.
    if (++ticks % Math.max(2, Math.ceil(loop.size / 40)) === 0) loop.rescan();
    try {
      const idle = Date.now() - loop.lastBusy > TICK_MS;
      if (loop.sound && (idle || ledger.views.backlog > 20_000)) ledger.checkpoint(idle ? 100 : 300);
      if (ticks % 30 === 0) sweepReceipts(paths);
      sweepPresence(paths);
      heartbeat.report("upkeep");
    } catch (error) {
      heartbeat.report("upkeep", `The writer's upkeep fails: ${messageOf(error)}`);
    }
  }, TICK_MS);
}

/** Starts a writer once the disk can be written again, so that queued mail needs nobody's next command. */
function awaitDisk(root: string): void {
  const paths = teamPaths(root);
  const { dev, ino } = fs.statSync(paths.local);
  // One process waits, however many were started. Linux's abstract socket names are a lock that needs no disk.
  const lock = net.createServer((socket) => socket.destroy()).on("error", () => process.exit(1));
  lock.listen(`\0aipass-mail-${dev}-${ino}`);
  const probe = `${paths.run}/room`;
  setInterval(() => {
    if (!fs.existsSync(paths.local)) process.exit(1);
    try {
      writeMakingDirs(probe, Buffer.alloc(PROBE_BYTES));
      removeFile(probe);
    } catch (error) {
      if (isDiskError(error)) return;
    }
    lock.close();
    launchWriter(root, process.env);
    process.exit(0);
  }, TICK_MS);
}

/** Becomes the team's writer, and ends the process when that is over. */
export function serve(root: string, supervised: boolean): void {
  const paths = teamPaths(root);
  let fence: Fence | undefined;
  try {
    readInstall(paths);
    fence = takeFence(paths);
    if (!fence) process.exit(EXIT_BUSY);
    run(root, fence, supervised);
  } catch (error) {
    const disk = diskTrouble(paths);
    const why = disk ? `It seems that ${disk}: ${messageOf(error)}` : messageOf(error);
    log(`Can't start: ${why}`);
    if (!supervised) quietly(() => fs.writeSync(1, why));
    quietly(() => fence?.held() && removeFile(paths.heartbeat));
    quietly(() => fence?.release());
    if (supervised || !isDiskError(error)) process.exit(1);
    awaitDisk(root);
  }
}
