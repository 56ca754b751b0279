import { refuse } from "../team/errors";

const KIB = 1024;
const MIB = 1024 * KIB;

export const MAX_HEADER = 16 * KIB;
export const MAX_BODY = 4 * MIB;
export const MAX_ATTACHMENTS = 32 * MIB;

function check(what: string, size: number, max: number, wayOut: string): void {
  const limit = max < MIB ? `${max / KIB} KiB` : `${max / MIB} MiB`;
  if (size > max) refuse(`${what} over the limit of ${limit}. ${wayOut}`);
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
