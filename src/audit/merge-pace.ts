const SLICE_MS = 2;
const MAX_SLICE_MS = 100;

/** Cuts long work into slices, between which the commit loop runs: `if (pace.due) await pace.rest()`. */
export class Pace {
  /** While the work is falling behind, it takes a third of the time. A writer under full load has passes of 200 ms. */
  behind = false;
  private began = performance.now();
  private slice = SLICE_MS;

  get due(): boolean {
    return performance.now() - this.began > this.slice;
  }

  async rest(): Promise<void> {
    const left = performance.now();
    await new Promise((resolve) => setImmediate(resolve));
    this.began = performance.now();
    this.slice = this.behind ? Math.min(Math.max(SLICE_MS, (this.began - left) / 2), MAX_SLICE_MS) : SLICE_MS;
  }
}
