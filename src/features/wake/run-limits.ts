// Keeps a run to its limits, from what its client prints.

import { jsonLines } from "../../runtimes/output";
import { priced } from "../../runtimes/prices";
import type { Meter } from "../../runtimes/runtime";
import type { RunSpec } from "./run-files";
import type { Cut } from "./store";

export class RunLimits {
  private readonly began = performance.now();
  private heard = this.began;
  private requests = 0;

  constructor(
    private readonly spec: RunSpec,
    private readonly meter: Meter | undefined,
  ) {}

  read(line: string): void {
    const [event] = this.meter ? jsonLines([line]) : [];
    if (event && this.meter?.read(event)) this.heard = performance.now();
  }

  /** The limit that it has reached, if it has. */
  reached(): Cut | undefined {
    const { meter, spec } = this;
    const isPast = (since: number, minutes: number): boolean =>
      minutes > 0 && performance.now() - since > minutes * 60_000;
    if (isPast(this.began, spec.minutes)) return "timeout";
    if (!meter) return undefined;
    const requests = meter.requests();
    if (meter.running.size || requests.length !== this.requests) this.heard = performance.now();
    this.requests = requests.length;
    const { dollars, tokens } = priced(requests, spec.prices);
    const { reserved = {} } = spec;
    if (spec.turns && (meter.turns?.() ?? 0) > spec.turns) return "turns";
    if (dollars > (reserved.dollars ?? dollars) || tokens > (reserved.tokens ?? tokens)) return "budget";
    return isPast(this.heard, spec.silentMinutes) ? "silent" : undefined;
  }
}
