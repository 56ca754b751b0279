// An agent that is given another directory keeps its role and its notes. It can write both places, so no link is followed.

import fs from "node:fs";
import path from "node:path";
import { fail, messageOf } from "../../base/errors";
import { lstatIfExists } from "../../base/files";
import { agentFile } from "../../team/paths";
import type { Agent, Team } from "../../team/team";
import { bytesOf, inFolder, noteFiles } from "../knowledge/notes";
import { identityFor } from "./roles";

function inMadeFolder(top: string, names: string[], work: (pinned: string) => void): void {
  const [name, ...rest] = names;
  if (name === undefined) return void inFolder(top, work);
  inFolder(top, (pinned) => fs.mkdirSync(path.join(pinned, name), { recursive: true }));
  inMadeFolder(path.join(top, name), rest, work);
}

function copy(file: string, from: Agent, to: Agent, changed = new Date()): void {
  const bytes = bytesOf(file);
  if (!bytes) return;
  const relative = path.relative(from.dir, file);
  try {
    inMadeFolder(to.dir, path.dirname(relative).split(path.sep), (pinned) => {
      const target = path.join(pinned, path.basename(file));
      if (lstatIfExists(target)) return;
      fs.writeFileSync(target, bytes, { flag: "wx" });
      // A session starts with the notes that changed last.
      fs.lutimesSync(target, changed, changed);
    });
  } catch (error) {
    fail(`Can't copy ${file} to ${path.join(to.dir, relative)}: ${messageOf(error)}`);
  }
}

/** Copies, and overwrites nothing. */
export function carryOver(team: Team, from: Agent, to: Agent): void {
  const identity = agentFile(from.dir, "identity.md");
  // One that nobody has edited is written anew, for a role that may have changed too.
  if (bytesOf(identity)?.toString() !== identityFor(team, from)) copy(identity, from, to);
  for (const note of noteFiles(from)) copy(note.path, from, to, new Date(note.changed));
}
