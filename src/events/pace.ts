// A runaway loop must not fill the audit: `limits.mailPerMinute` holds for mail, and apart for each kind of step.
import { AipassError } from "../base/errors";
import type { Context } from "./feature";
import { countLastMinute } from "./log";

/** The refusal that passes by itself. A request that nobody waits for stays in its outbox until then. */
export class OverLimit extends AipassError {
  constructor(message: string) {
    super("refused", message);
  }
}

/** Throws if a member has caused too many events of these types in the last minute. */
export function checkPace(context: Context, types: string[], from: string, refusal: (limit: number) => string): void {
  const limit = context.team.config.limits.mailPerMinute;
  if (limit && types.reduce((sum, type) => sum + countLastMinute(context, type, from), 0) >= limit)
    throw new OverLimit(refusal(limit));
}
