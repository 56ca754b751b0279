// The writer notes its last commit in two places, so that a branch moved behind its back shows.
import fs from "node:fs";
import path from "node:path";
import type { TeamPaths } from "../team/paths";

export interface Witness {
  head: string;
  teamKey: string;
}

function witnessFiles(paths: TeamPaths): string[] {
  return [path.join(paths.run, "head"), path.join(paths.local, "head")];
}

/** In place and with no fsync: a witness that is lost or behind only means that more signatures are checked. */
export function writeWitnesses(paths: TeamPaths, { head, teamKey }: Witness): void {
  const flag = fs.constants.O_WRONLY | fs.constants.O_CREAT | fs.constants.O_NOFOLLOW;
  for (const file of witnessFiles(paths)) {
    try {
      const fd = fs.openSync(file, flag);
      try {
        fs.writeSync(fd, `${head} ${teamKey}\n`);
      } finally {
        fs.closeSync(fd);
      }
    } catch {
      // The commit is safe, so this must not look like a failure.
    }
  }
}

export function readWitnesses(paths: TeamPaths): Witness[] {
  return witnessFiles(paths).flatMap((file): Witness[] => {
    const [, head, teamKey] = /^([0-9a-f]{40}) (ssh-ed25519 \S{68})\n/.exec(readWhole(file)) ?? [];
    return head && teamKey ? [{ head, teamKey }] : [];
  });
}

/** A read that overlaps a write can hold some of each. */
function readWhole(file: string): string {
  try {
    for (;;) {
      const text = fs.readFileSync(file, "latin1");
      if (text === fs.readFileSync(file, "latin1")) return text;
    }
  } catch {
    return "";
  }
}
