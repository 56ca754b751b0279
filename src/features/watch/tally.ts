// Counting errors, each under its identity.

import { oneLine } from "../../base/text";
import type { Context } from "../../events/feature";
import { maskSecrets } from "../../message/secrets";
import { before } from "../wake/store";
import { fingerprint } from "./fingerprint";
import { formerId } from "./former";
import { idOf, variantOf, wordingOf } from "./identity";
import type { LoggedError } from "./parse";
import { Places } from "./places";
import { MAX_VARIANTS, type Sighting, selectErrors, variantsOf } from "./store";

/** Bounds on memory and on the audit. Kinds beyond them are counted together. */
const KINDS_AT_ONCE = 200;
const KINDS_A_WEEK = 10_000;

const OTHERS: LoggedError = {
  message: "Further kinds of error, too many to keep apart",
  text: "See the log itself.",
  frames: [],
};

/** One line, with its test and its root cause. */
export function headlineOf({ message, status, cause, test }: LoggedError): string {
  const code = status && !message.includes(status) ? ` (status ${status})` : "";
  return `${message}${code}${cause && !message.includes(cause) ? `, caused by ${cause}` : ""}${test ? ` (in ${test})` : ""}`;
}

const stored = (error: LoggedError): string => oneLine(maskSecrets(headlineOf(error)), 300);

/** Errors from one source that are counted but not yet committed. */
export class Tally {
  private kinds: number | undefined;
  private places: Places | undefined;
  private readonly seen = new Map<string, Sighting>();
  private readonly variants = new Map<string, Set<string>>();

  /** Relative frames start in `folders`. `fallback` is responsible where no frame says who is. */
  constructor(
    private readonly source: string,
    private readonly folders: string[],
    private readonly fallback: string = source,
  ) {}

  get sightings(): Sighting[] {
    return [...this.seen.values()];
  }

  add(context: Context, error: LoggedError, log: string | null): void {
    const { db, team, now } = context;
    this.places ??= new Places(team, this.folders);
    const blame = this.places.blame(error.frames, error.folder);
    const { owner, file } = blame ?? { owner: this.fallback, file: null };
    const print = fingerprint(error.message);
    const wording = wordingOf(error, print);
    const own = idOf(wording, error, owner, blame);
    const last = now.toISOString();
    const isStored = (id: string): boolean => this.seen.has(id) || selectErrors(db, "id = ?", id).length > 0;
    const id = isStored(own) ? own : formerId(db, wording, error, owner, file);
    if (id) {
      const sighting = this.seen.get(id) ?? { id, count: 0, last };
      this.seen.set(id, Object.assign(sighting, { count: sighting.count + 1, last }));
      this.addVariant(context, sighting, error);
      return;
    }
    const sql = "SELECT count(*) AS n FROM errors WHERE last > ?";
    this.kinds ??= db.get<{ n: number }>(sql, before(now, 7 * 24))?.n ?? 0;
    if (error !== OTHERS && (this.seen.size >= KINDS_AT_ONCE || this.kinds >= KINDS_A_WEEK)) {
      this.add(context, OTHERS, log);
      return;
    }
    const [message, sample] = [stored(error), maskSecrets(error.text).toWellFormed()];
    const identity = { id: own, fingerprint: print, owner, source: this.source, message, sample, file, log };
    this.seen.set(own, { id: own, count: 1, last, identity, variants: [message] });
    this.variants.set(own, new Set([variantOf(message)]));
  }

  private addVariant({ db }: Context, sighting: Sighting, error: LoggedError): void {
    const { id } = sighting;
    const known = this.variants.get(id) ?? new Set(variantsOf(db, id).map(({ message }) => variantOf(message)));
    this.variants.set(id, known);
    if (known.size >= MAX_VARIANTS || known.has(variantOf(headlineOf(error)))) return;
    const message = stored(error);
    if (!known.has(variantOf(message))) sighting.variants = [...(sighting.variants ?? []), message];
    known.add(variantOf(message));
  }
}
