import type { Caller, Place } from "../client/caller";

/** Who a library call is from. team.json is read anew for each, so a long-lived program follows it. */
export interface Callers {
  place: Place;
  me(): Caller;
  /** Throws in an agent's session. */
  operator(): Caller;
}
