import { createHash } from "node:crypto";

export type ObjectType = "commit" | "tree" | "blob" | "tag";

export interface GitObject {
  type: ObjectType;
  bytes: Buffer;
}

/** In the order of their numbers in a pack, which start at 1. */
export const OBJECT_TYPES: readonly ObjectType[] = ["commit", "tree", "blob", "tag"];

export function objectId({ type, bytes }: GitObject): string {
  return createHash("sha1").update(`${type} ${bytes.length}\0`).update(bytes).digest("hex");
}

export function blobId(bytes: Buffer): string {
  return objectId({ type: "blob", bytes });
}

export function isObjectId(text: string): boolean {
  return /^[0-9a-f]{40}$/.test(text);
}
