import { defineConfig } from "vitest/config";

const shared = {
  globalSetup: "tests/support/setup.ts",
  testTimeout: 90_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 20_000, interval: 50 } },
};

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      { test: { name: "unit", include: ["tests/**/*.test.ts"], exclude: ["tests/e2e/**"], ...shared } },
      { test: { name: "e2e", include: ["tests/e2e/*.test.ts"], ...shared } },
    ],
  },
});
