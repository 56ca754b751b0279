import { ObjectReader } from "../../audit/object-reader";
import { refuse } from "../../base/errors";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { attachmentsRule } from "../../features/monitor/history/threads";

/** From the audit, since held mail is in no maildir. */
export async function readAttachment(operator: Caller, id: string, index: number): Promise<Buffer> {
  const blobs = await ask<typeof attachmentsRule>(operator, "history-attachments", { id });
  const reader = new ObjectReader(operator.team.paths.git);
  try {
    return Buffer.from(reader.read(blobs[index] ?? refuse("The message has no such attachment.")).bytes);
  } finally {
    reader.close();
  }
}
