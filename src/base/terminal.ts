import fs from "node:fs";
import { errorCode } from "./files";
import { printable, visible } from "./text";

/**
 * Straight to the descriptor: `process.stdout` loads streams, which costs every command milliseconds.
 * Nothing invisible gets past here. False if the reader has gone.
 */
export function write(fd: 1 | 2, text: string): boolean {
  let bytes = Buffer.from(visible(text));
  while (bytes.length) {
    try {
      bytes = bytes.subarray(fs.writeSync(fd, bytes));
    } catch (error) {
      if (errorCode(error) === "EPIPE") return false;
      if (errorCode(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
  return true;
}

export function warn(text: string): void {
  write(2, `${printable(text)}\n`);
}

/** `node:tty` loads the network modules, so a pipe or a file is told apart without it. */
export function isTerminal(fd: 0 | 1 | 2): boolean {
  return fs.fstatSync(fd).isCharacterDevice() && require("node:tty").isatty(fd);
}

/** Whether it obeys escape sequences. */
export function canDraw(fd: 1 | 2): boolean {
  return process.env.TERM !== "dumb" && isTerminal(fd);
}

let coloured: boolean | undefined;

function style(code: number): (text: string) => string {
  return (text) => {
    coloured ??= !process.env.NO_COLOR && canDraw(1);
    return coloured && text ? `\x1b[${code}m${text}\x1b[0m` : text;
  };
}

export const bold = style(1);
export const dim = style(2);
export const yellow = style(33);
