// An MCP server runs outside the agent's sandbox, so it could read the keys on the agent's behalf. It trusts no path.

import fs from "node:fs";
import path from "node:path";
import { refuse } from "../base/errors";
import { lstatIfExists, realPath, within, writeMakingDirs } from "../base/files";
import { readUntrusted } from "../base/untrusted";
import type { Caller } from "../client/caller";
import { checkAttachmentsSize } from "../message/limits";
import { isClosedToReading } from "../sandbox/policy";

function read({ cwd, env, team, name }: Caller, file: string, sizeSoFar: number): Buffer {
  const real = realPath(file, cwd);
  if (within(realPath(team.paths.keys), real) || /[\\/]\.aipass[\\/]keys([\\/]|$)/i.test(real)) {
    refuse(`${file} is among a team's signing keys, which only the writer reads. Nothing was sent.`);
  }
  const agent = team.agents.get(name);
  if (agent && isClosedToReading(team, agent, env, real))
    refuse(`${file} may hold credentials, and is closed to agents. Nothing was sent.`);
  const { size } = lstatIfExists(real) ?? refuse(`Can't read ${file}: there is no such file. Nothing was sent.`);
  checkAttachmentsSize(sizeSoFar + size);
  return (
    readUntrusted(path.dirname(real), path.basename(real), size) ??
    refuse(`Can't attach ${file}: it must be a readable, regular file with no hard link. Nothing was sent.`)
  );
}

/** Sends copies that no agent can change, so a file can't be swapped for a link once it has been checked. */
export async function withAttachments<T>(
  caller: Caller,
  files: string[],
  send: (copies: string[]) => Promise<T>,
): Promise<T> {
  if (!files.length) return send([]);
  fs.mkdirSync(caller.team.paths.run, { recursive: true });
  const dir = fs.mkdtempSync(path.join(caller.team.paths.run, "attaching-"));
  try {
    let size = 0;
    const copies = files.map((file, i) => {
      const bytes = read(caller, file, size);
      const copy = path.join(dir, String(i), path.basename(file));
      size += bytes.length;
      writeMakingDirs(copy, bytes);
      return copy;
    });
    return await send(copies);
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}
