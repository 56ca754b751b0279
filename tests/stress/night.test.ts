import { expect, test } from "vitest";
import { simulate } from "../wake/simulation";

const SEED = Number(process.env.SEED ?? 1);

test.each([0, 0.3, ...(process.env.SEED ? [0.1, 0.6] : [])])(
  "a night of 100 tasks in which %d of the runs fail",
  (faults) => {
    const result = simulate({ seed: SEED, size: 100, faults });
    console.log(`Seed ${SEED}, faults ${faults}: ${JSON.stringify(result)}`);
    expect(result.landed + result.listed).toBe(100);
    if (!faults) expect([result.landed, result.wakes <= 2]).toEqual([100, true]);
  },
  600_000,
);
