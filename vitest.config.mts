import { defineConfig } from "vitest/config";

const patience = { testTimeout: 90_000, hookTimeout: 180_000, expect: { poll: { timeout: 30_000, interval: 50 } } };
const setup = "tests/support/setup.ts";

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: "unit",
          include: ["tests/**/*.test.ts"],
          exclude: ["tests/e2e/**"],
          globalSetup: setup,
          ...patience,
        },
      },
      {
        test: {
          name: "stress",
          include: ["tests/stress/*.test.ts"],
          env: { CRASHES: process.env.CRASHES ?? "1000", SEED: process.env.SEED ?? String(Date.now() % 1e9) },
          globalSetup: setup,
          ...patience,
          testTimeout: 3_600_000,
        },
      },
      {
        test: {
          name: "e2e",
          include: ["tests/e2e/*.test.ts"],
          globalSetup: [setup, "tests/support/fetch-clients.ts"],
          ...patience,
        },
      },
    ],
  },
});
