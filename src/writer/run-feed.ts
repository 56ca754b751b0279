import fs from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { lstatIfExists } from "../base/files";
import type { Launch } from "../runtimes/runtime";

/** Gives a function that returns the wanted lines that the file has gained since the last call. */
export function feedReader(feed: Launch["feed"]): () => string[] {
  if (!feed) return () => [];
  const size = (): number => lstatIfExists(feed.file)?.size ?? 0;
  const decoder = new StringDecoder();
  let [offset, unfinished] = [size(), ""];
  return () => {
    const bytes = Buffer.alloc(Math.max(0, size() - offset));
    if (!bytes.length) return [];
    const fd = fs.openSync(feed.file, "r");
    offset += fs.readSync(fd, bytes, 0, bytes.length, offset);
    fs.closeSync(fd);
    const lines = (unfinished + decoder.write(bytes)).split("\n");
    unfinished = lines.pop() ?? "";
    return lines.filter((line) => feed.lines.some((start) => line.startsWith(start)));
  };
}
