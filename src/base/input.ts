// Reading a file, pipe or descriptor that may never end.
import fs from "node:fs";
import { refuse } from "./errors";
import { errorCode } from "./files";

const CHUNK = 64 * 1024;
const UNREADABLE: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "no permission",
};

function readSome(fd: number, buffer: Buffer): number {
  for (;;) {
    try {
      return fs.readSync(fd, buffer);
    } catch (error) {
      if (errorCode(error) === "EOF") return 0;
      // A pipe that another process has made non-blocking.
      if (errorCode(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

function* chunksOf(source: string | number): Generator<Buffer> {
  let fd: number | undefined;
  try {
    fd = typeof source === "number" ? source : fs.openSync(source, "r");
    const buffer = Buffer.allocUnsafe(CHUNK);
    for (let length = readSome(fd, buffer); length; length = readSome(fd, buffer))
      yield Buffer.from(buffer.subarray(0, length));
  } catch (error) {
    const why = UNREADABLE[errorCode(error) ?? ""];
    if (!why) throw error;
    refuse(`Can't read ${source === 0 ? "standard input" : source}: ${why}. Nothing was sent.`);
  } finally {
    if (fd !== undefined && fd !== source) fs.closeSync(fd);
  }
}

/** All of it. `check` gets the size so far, and throws if that is too much. */
export function readCapped(source: string | number, check: (size: number) => void): Buffer {
  const chunks: Buffer[] = [];
  let size = 0;
  for (const chunk of chunksOf(source)) {
    size += chunk.length;
    check(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Its lines, in batches as they come. `check` gets the size of a line so far, and throws if that is too much. */
export function* readLines(source: string | number, check: (size: number) => void): Generator<string[]> {
  const decoder = new TextDecoder();
  let [line, size] = ["", 0];
  for (const chunk of chunksOf(source)) {
    const [first, last] = [chunk.indexOf("\n"), chunk.lastIndexOf("\n")];
    size += first < 0 ? chunk.length : first;
    check(size);
    line += decoder.decode(chunk, { stream: true });
    if (first < 0) continue;
    const lines = line.split(/\r?\n/);
    [line, size] = [lines.pop() ?? "", chunk.length - last - 1];
    yield lines;
  }
  line += decoder.decode();
  if (line) yield [line];
}
