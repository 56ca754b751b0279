// A lock is a lease on a name. It binds only those who ask for it.

import * as v from "valibot";
import { refuse } from "../../base/errors";
import type { Draft } from "../../events/event";
import { type Context, defineEvent, defineRule } from "../../events/feature";
import { OPERATOR, SYSTEM } from "../../team/names";
import { noticeDraft } from "../mail/events";
import { isFresh, type Lease, leaseOn, leaseUntil, setLease, standingOf } from "./leases";
import { checkStepPace } from "./rules";

export interface Lock {
  name: string;
  holder: string;
  since: string;
  /** When it runs out, unless its holder does something first. */
  leaseUntil: string | null;
}

export const lockEvent = defineEvent<{ name: string; holder: string | null }>({
  type: "lock",
  describe: ({ name, holder }) => (holder ? `${holder} holds ${name}` : `${name} is free`),
  apply: (db, { at, data }) => setLease(db, "lock", data.name, data.holder, at),
});

const NameSchema = v.object({
  name: v.pipe(
    v.string(),
    v.regex(/^[\w.][\w.:/-]{0,99}$/, "must be up to 100 letters, digits and . _ : / -, such as staging-db"),
    v.toLowerCase(),
  ),
});

function lockOf(context: Context, lease: Lease): Lock {
  return { name: lease.name, holder: lease.holder, since: lease.since, leaseUntil: leaseUntil(context, lease) };
}

/** A holder that comes back must learn that the thing is no longer its own. */
function lossNotice(context: Context, { name, holder }: Lease, why: string): Draft[] {
  const body = `${why}. Before you use it again: aipass lock acquire ${name}\n`;
  return context.team.agents.has(holder) ? [noticeDraft(context, [holder], `You no longer hold ${name}`, body)] : [];
}

const RAN_OUT = "You were inactive for a whole lease";

export function lockLapseDrafts(context: Context, lease: Lease): Draft[] {
  return [lockEvent.draft(SYSTEM, { name: lease.name, holder: null }), ...lossNotice(context, lease, RAN_OUT)];
}

/** Answers with the lock, whoever holds it, so that a client can tell a taken lock from a fault, and wait. */
export const acquireRule = defineRule({
  type: "lock-acquire",
  atHome: true,
  schema: NameSchema,
  decide(context, { from, input: { name } }): Draft[] {
    const lease = leaseOn(context.db, "lock", name);
    if (lease && (lease.holder === from ? isFresh(context, lease) : standingOf(context, lease) !== "lapsed")) return [];
    checkStepPace(context, lockEvent.type, from);
    const lost = lease && lease.holder !== from ? lossNotice(context, lease, RAN_OUT) : [];
    return [lockEvent.draft(from, { name, holder: from }), ...lost];
  },
  answer: (context, { input: { name } }): Lock =>
    lockOf(context, leaseOn(context.db, "lock", name) ?? refuse(`${name} has been released since. Acquire it again.`)),
});

export const releaseRule = defineRule({
  type: "lock-release",
  atHome: true,
  schema: NameSchema,
  decide(context, { from, input: { name } }): Draft[] {
    const lease = leaseOn(context.db, "lock", name);
    if (!lease) return [];
    const freed = lockEvent.draft(from, { name, holder: null });
    if (lease.holder === from) return [freed];
    if (from !== OPERATOR) refuse(`${name} is @${lease.holder}'s, so only they or the operator can release it.`);
    return [freed, ...lossNotice(context, lease, "The operator released it")];
  },
  answer: (_, { input: { name } }, events): { name: string; released: boolean } => ({
    name,
    released: events.length > 0,
  }),
});

export const locksRule = defineRule({
  type: "lock-list",
  atHome: true,
  schema: v.partial(NameSchema),
  answer: (context, { input }): Lock[] =>
    context.db
      .all<Lease>(
        "SELECT * FROM leases WHERE kind = 'lock' AND name = coalesce(?, name) ORDER BY name",
        input.name ?? null,
      )
      .filter((lease) => standingOf(context, lease) !== "lapsed")
      .map((lease) => lockOf(context, lease)),
});
