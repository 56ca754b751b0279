import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Context, defineEvent } from "../../events/feature";
import { countLastMinute } from "../../events/log";
import { maskSecrets } from "../../message/secrets";
import { noticeDraft } from "./events";

/** A runaway script must not bury its owner's inbox. */
const NOTICES_A_MINUTE = 20;

export const refusedEvent = defineEvent<{ file: string; reason: string }>({
  type: "refused",
  describe: ({ file, reason }, actor) => `${actor}'s ${file}: ${reason}`,
});

/** Records that an outbox file was refused, and tells its owner. `fate` says where the file is now. */
export function refusalDrafts(context: Context, owner: string, name: string, said: string, fate: string): Draft[] {
  // A reason can quote the file.
  const reason = maskSecrets(said);
  const file = oneLine(name, 80);
  const refused = refusedEvent.draft(owner, { file, reason });
  const recent = countLastMinute(context, refusedEvent.type, owner);
  if (recent >= NOTICES_A_MINUTE) return [refused];
  const last = recent === NOTICES_A_MINUTE - 1 ? "Further refusals this minute are listed only by `aipass log`.\n" : "";
  const body = `${file} in your outbox was refused. ${reason}\n${fate}\n${last}`;
  return [refused, noticeDraft(context, [owner], `Not sent: ${file}`, body)];
}
