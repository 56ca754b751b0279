// The order in which a member's mail was delivered. An id holds its sender's clock, so file names can't give it.
import fs from "node:fs";
import path from "node:path";
import { lstatIfExists, readAt } from "../base/files";
import type { TeamPaths } from "./paths";

/** An id and a line end. */
export const ORDER_LINE = 21;
const BLOCK = 512 * ORDER_LINE;

export function orderFile(paths: TeamPaths, member: string): string {
  return [paths.run, "order", member].join(path.sep);
}

/** Ids, the latest first. It reads no more of the file than is asked for. */
export function* latestDelivered(paths: TeamPaths, member: string): Iterable<string> {
  const file = orderFile(paths, member);
  const stats = lstatIfExists(file);
  if (!stats?.isFile()) return;
  const fd = fs.openSync(file, "r");
  try {
    for (let end = stats.size - (stats.size % ORDER_LINE); end > 0; end -= BLOCK) {
      const lines = readAt(fd, Math.max(0, end - BLOCK), Math.min(end, BLOCK)).toString("latin1");
      for (let at = lines.length - ORDER_LINE; at >= 0; at -= ORDER_LINE) yield lines.slice(at, at + ORDER_LINE - 1);
    }
  } finally {
    fs.closeSync(fd);
  }
}
