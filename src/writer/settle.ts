// What becomes of an outbox file that has been decided: its receipt, its copy if refused, and its removal.

import fs from "node:fs";
import path from "node:path";
import { isDiskError } from "../base/errors";
import { listIfExists, lstatIfExists, removeFile, stampOf, writeMakingDirs } from "../base/files";
import { attachmentName } from "../message/format";
import { type Receipt, receiptPath } from "../message/request";
import type { TeamPaths } from "../team/paths";
import type { Team } from "../team/team";
import { type Flaw, fileKey, type Item } from "./pickup";

export const FLAWS: Record<Flaw, string> = {
  link: "It is a link, and links are never followed. Write a plain file.",
  folder: "It is a folder. Write each message as one file, directly in the outbox.",
  special: "It is a FIFO, socket or device. Write a plain file.",
  shared: "It is a hard link. Write a copy instead.",
  huge: "It is over the limits: 16 KiB of header, 4 MiB of body, 32 MiB of attachments. Send its path instead.",
  tracked: "Git tracks it, so it may have come with anyone's commit. If it is yours, send it under another name.",
  unreadable: "Its permissions don't let the writer read it.",
};

const RECEIPT_LIFE_MS = 60_000;

function suffixOf(item: Item): string {
  return fileKey(item).slice(-8);
}

/** Keeps a refused file for its owner, and says where. What can't be copied stays, under a name that is ignored. */
export function keepRefused({ paths }: Team, item: Item): { item: Item; fate: string } {
  const copy = path.join(paths.mail, item.owner, "refused", `${suffixOf(item)}--${attachmentName(item.name)}`);
  try {
    if (!item.flaw) {
      writeMakingDirs(copy, item.bytes, { mode: 0o444, durable: true });
      return { item, fate: `A copy is at ${copy}` };
    }
  } catch (error) {
    // A full disk is everyone's trouble. One member's folder must stop nobody else's mail.
    if (isDiskError(error)) throw error;
  }
  const fate = `It is still in your outbox, renamed to end in .${suffixOf(item)}.refused`;
  return { item: { ...item, stays: true }, fate };
}

export function writeReceipt(paths: TeamPaths, member: string, id: string, receipt: Receipt): void {
  const [file, text] = [receiptPath(paths, member, id), JSON.stringify(receipt)];
  try {
    // No rename is needed: a client takes half a receipt for none, and looks again.
    fs.writeFileSync(file, text, { flag: "wx" });
  } catch {
    writeMakingDirs(file, text);
  }
}

export function clearAway(item: Item): void {
  const stats = lstatIfExists(item.file);
  if (stats && item.stays) {
    // Leaves room for the ending within the longest name that a file may have.
    const stem = item.file.subarray(0, item.file.lastIndexOf("/") + 200);
    fs.renameSync(item.file, Buffer.concat([stem, Buffer.from(`.${suffixOf(item)}.refused`)]));
  }
  // A file that has changed since it was read is a new message.
  else if (stampOf(stats) === stampOf(item.stats)) removeFile(item.file);
}

/** Clients remove their receipts, except inside a sandbox. */
export function sweepReceipts(paths: TeamPaths): void {
  for (const member of listIfExists(paths.receipts)) {
    for (const name of listIfExists(path.join(paths.receipts, member))) {
      const file = path.join(paths.receipts, member, name);
      if (Date.now() - (lstatIfExists(file)?.mtimeMs ?? 0) > RECEIPT_LIFE_MS) removeFile(file);
    }
  }
}
