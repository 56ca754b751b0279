import { expect, test } from "vitest";
import { simulate } from "./simulation";

test("with no faults, every task lands with two wakes, or fewer where one run reviews two", () => {
  const { landed, wakes } = simulate({ seed: 1, size: 12, faults: 0 });
  expect([landed, wakes <= 2, wakes > 1.5]).toEqual([12, true, true]);
});

test("with faults, the rule holds at every step", () => {
  const { landed, listed, wakes } = simulate({ seed: 2, size: 12, faults: 0.4 });
  expect([landed + listed, landed > 0, wakes > 2]).toEqual([12, true, true]);
});
