import { createHash } from "node:crypto";
import { isTree } from "../base/tree";
import type { Request } from "../message/request";

function isUnset(value: unknown): boolean {
  return value === undefined || value === false || (Array.isArray(value) && !value.length);
}

/**
 * Tells a repeat of a request from another one. Commits keep it, so every release must give the same: it ignores the
 * order of fields, and those that are off or empty, as a field that is added later will be.
 */
export function requestHash({ type, input, parts }: Omit<Request, "id">): string {
  const fields = (_: string, value: unknown): unknown => {
    if (!isTree(value)) return value;
    const set = Object.entries(value).filter(([, it]) => !isUnset(it));
    return Object.fromEntries(set.sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  const hash = createHash("sha256").update(JSON.stringify([type, input, parts.map((part) => part.length)], fields));
  for (const part of parts) hash.update(part);
  return hash.digest("hex").slice(0, 32);
}
