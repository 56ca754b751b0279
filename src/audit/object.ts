import { createHash, hash } from "node:crypto";

export type ObjectType = "commit" | "tree" | "blob" | "tag";

export interface GitObject {
  type: ObjectType;
  bytes: Buffer;
}

/** In the order of their numbers in a pack, which start at 1. */
export const OBJECT_TYPES: readonly ObjectType[] = ["commit", "tree", "blob", "tag"];

const scratch = Buffer.allocUnsafe(16 * 1024);

export function objectId({ type, bytes }: GitObject): string {
  const header = `${type} ${bytes.length}\0`;
  const size = header.length + bytes.length;
  if (size > scratch.length) return createHash("sha1").update(header).update(bytes).digest("hex");
  // Copying a small object costs less than making a Hash.
  scratch.set(bytes, scratch.write(header, "latin1"));
  return hash("sha1", scratch.subarray(0, size));
}

export function blobId(bytes: Buffer): string {
  return objectId({ type: "blob", bytes });
}

export function isObjectId(text: string): boolean {
  return /^[0-9a-f]{40}$/.test(text);
}
