// Does to the files what a power cut would, going by the preload's journal.
import fs from "node:fs";
import path from "node:path";

export function readJournal(journal) {
  const lines = fs.readFileSync(journal, "utf8").split("\n");
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** Empties each file written since its last fsync. `names` also undoes each rename whose folder was not fsynced. */
export function cutPower(journal, { names }) {
  const unsynced = new Set();
  let renames = [];
  for (const [op, file, to, replaced] of readJournal(journal)) {
    if (op === "write") unsynced.add(file);
    if (op === "sync" || op === "unlink") unsynced.delete(file);
    if (op === "sync") renames = renames.filter((rename) => path.dirname(rename.to) !== file);
    // A rename is journalled first, so the writer may have died before making it.
    if (op === "rename" && !(fs.existsSync(file) && (replaced !== null || !fs.existsSync(to)))) {
      if (unsynced.delete(file)) unsynced.add(to);
      else unsynced.delete(to);
      renames.push({ from: file, to, replaced });
    }
  }
  for (const file of [...unsynced].filter((file) => fs.existsSync(file))) {
    const { mode } = fs.statSync(file);
    fs.chmodSync(file, 0o600);
    fs.truncateSync(file);
    fs.chmodSync(file, mode);
  }
  for (const { from, to, replaced } of names ? renames.reverse() : []) {
    if (!fs.existsSync(to)) continue;
    fs.renameSync(to, from);
    if (replaced !== null) fs.writeFileSync(to, replaced, "base64");
  }
  fs.truncateSync(journal);
}
