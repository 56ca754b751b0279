// How the command line and the page speak of an error.

import type { ErrorEntry } from "./store";

export const NOTICE_WORDS = { tell: "Told", remind: "Reminded", escalate: "Escalated to" };

export function stateWord({ state, reopened }: ErrorEntry): string {
  return reopened && (state === "new" || state === "told") ? "reopened" : state;
}
