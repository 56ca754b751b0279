import { refuse } from "../base/errors";

const KIB = 1024;
const MIB = 1024 * KIB;

export const MAX_HEADER = 16 * KIB;
export const MAX_BODY = 4 * MIB;
export const MAX_ATTACHMENTS = 32 * MIB;
export const MAX_MCP_LINE = 10 * MIB;
/** A hook's payload holds whole files and images. */
const MAX_PAYLOAD = 64 * MIB;

export function overLimit(what: string, max: number, wayOut: string): string {
  return `${what} over the limit of ${max < MIB ? `${max / KIB} KiB` : `${max / MIB} MiB`}. ${wayOut}`;
}

function check(what: string, size: number, max: number, wayOut: string): void {
  if (size > max) refuse(overLimit(what, max, wayOut));
}

export function checkPayloadSize(size: number): void {
  check("its input is", size, MAX_PAYLOAD, "Make the call smaller.");
}

export function checkErrorSize(size: number): void {
  check("The input is", size, MAX_BODY, "Pass only the error, as with `tail -n 200`.");
}

export function checkLineSize(size: number): void {
  check("A line of the input is", size, MAX_BODY, "Cut the lines, as with `cut -c 1-2000`.");
}

export function checkHeaderSize(size: number): void {
  check("The header (subject, recipients and attachment names) is", size, MAX_HEADER, "Put long text in the body.");
}

export function checkBodySize(size: number): void {
  check("The body is", size, MAX_BODY, "Attach it with `aipass email --attach`, or send its path.");
}

export function checkAttachmentsSize(size: number): void {
  check("The attachments are", size, MAX_ATTACHMENTS, "Send their paths, or split them over several messages.");
}
