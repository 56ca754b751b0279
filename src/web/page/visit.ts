// When the operator last looked. A tab that is only left open doesn't count as looking.
import { call } from "./api";
import { hasArrived } from "./session";
import { store } from "./store";

const NOTE_MS = 20_000;

export const lastLooked = store<string | undefined>(undefined);
let noted: number | undefined;

function look(arrives: boolean): Promise<void> {
  noted = Date.now();
  return call("page look", { arrives }).then(lastLooked.set, () => {});
}

export function markSeen(): Promise<void> {
  return look(false).then(() => look(true));
}

export function followVisit(): void {
  if (noted === undefined)
    for (const type of ["pointerdown", "keydown", "wheel"])
      addEventListener(type, () => Date.now() - (noted ?? 0) > NOTE_MS && look(false), { passive: true });
  void look(hasArrived && noted === undefined);
}
