const SLICE_MS = 2;

/** Cuts long work into slices, between which the commit loop runs: `if (pace.due) await pace.rest()`. */
export class Pace {
  private began = performance.now();

  get due(): boolean {
    return performance.now() - this.began > SLICE_MS;
  }

  async rest(): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    this.began = performance.now();
  }
}
