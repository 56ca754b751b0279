import fs from "node:fs";
import path from "node:path";
import { listIfExists, lstatIfExists, readIfExists, readJson, within } from "../base/files";
import { isPlainlyDead, type ProcessId, processId } from "../base/process";
import type { TeamPaths } from "./paths";

/** The writer touches its heartbeat every second. */
export const STALE_MS = 5000;

/** Starts the problem of a writer that can't get on at all. */
export const STUCK = "The writer can't go on until this is mended:";

/** Starts the problem of a writer whose sweep for tampering fails. */
export const UNSWEPT = "The maildirs can't be checked:";

export const UNVERIFIED = "No writer is running, so these are unverified until you view them.";

export interface WriterId extends ProcessId {
  /** The inode of the folder that it serves. A copy of a team holds its original's writer's files too. */
  folder: number;
}

function folderId(paths: TeamPaths): number {
  return lstatIfExists(paths.local)?.ino ?? 0;
}

export function thisWriter(paths: TeamPaths): WriterId {
  return { ...processId(), folder: folderId(paths) };
}

export interface Heartbeat {
  process: WriterId;
  since: string;
  /** The names of the variables that it was started with. */
  env?: string[];
  /** False while it recovers, when the maildirs may be incomplete. */
  ready: boolean;
  problems: string[];
}

/** The heartbeat of a writer that is at work. The pid only ever tells of a death sooner. */
export function liveHeartbeat(paths: TeamPaths): Heartbeat | undefined {
  const touched = lstatIfExists(paths.heartbeat)?.mtimeMs;
  if (touched === undefined || Math.abs(Date.now() - touched) > STALE_MS) return undefined;
  const beat = readJson<Heartbeat>(paths.heartbeat);
  return beat?.process?.folder === folderId(paths) && !isPlainlyDead(beat.process) ? beat : undefined;
}

/** Whether the file system itself is read-only (on Linux). A sandbox's view of it is, while the disk is not. */
export function onReadOnlyDisk({ local }: TeamPaths): boolean {
  const mounts = (readIfExists("/proc/self/mountinfo")?.toString() ?? "").split("\n").map((line) => line.split(" "));
  const mount = mounts.findLast(([, , , , point]) => point && within(point.replaceAll("\\040", " "), local));
  return /^ro\b/.test(mount?.at(-1) ?? "");
}

/** What anyone can see of a disk on which the writer has no way to leave word. */
export function diskTrouble(paths: TeamPaths): string | undefined {
  if (onReadOnlyDisk(paths)) return `the disk that holds ${paths.home} is read-only`;
  if (!fs.existsSync(paths.local)) return undefined;
  const { blocks, bavail, files, ffree } = fs.statfsSync(paths.local);
  return (blocks && !bavail) || (files && !ffree) ? `the disk that holds ${paths.home} is full` : undefined;
}

/** Each writer claims the next number in this folder; only the highest may commit. */
export function epochsDir(paths: TeamPaths): string {
  return path.join(paths.local, "epochs");
}

export function latestEpoch(paths: TeamPaths): number {
  return Math.max(0, ...listIfExists(epochsDir(paths)).map(Number).filter(Number.isInteger));
}

/** The process that holds an epoch, dead or alive. Nobody does once it has stopped cleanly. */
export function epochHolder(paths: TeamPaths, epoch: number = latestEpoch(paths)): ProcessId | undefined {
  const holder = readJson<WriterId>(path.join(epochsDir(paths), String(epoch)));
  return holder?.folder === folderId(paths) ? holder : undefined;
}
