import { defineConfig } from "vitest/config";

const common = {
  setupFiles: "tests/support/globals.ts",
  testTimeout: 90_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 30_000, interval: 50 } },
};
const setup = "tests/support/setup.ts";
/** These kill writers, fill disks, start runs, wait for timers or start many processes. */
const long = [
  "tests/stress/*",
  "tests/audit/{history,keys,merge,mirror,verify}",
  "tests/journeys/{demo,field-failures,team,teamwork,text}",
  "tests/cli/input",
  "tests/import/*",
  "tests/knowledge/memory",
  "tests/runtimes/{pi,wiring}",
  "tests/landing/*",
  "tests/monitor/alerts",
  "tests/platform/*",
  "tests/schedules/command",
  "tests/tasks/*",
  "tests/team/{checkout,clean,copy,login,packs,worktree}",
  "tests/wake/{clock,dispatch,runs}",
  "tests/watch/watcher",
  "tests/writer/{backlog,disk,lifetime,outbox,recovery,tamper}",
].map((name) => `${name}.test.ts`);

export default defineConfig({
  test: {
    maxWorkers: 4,
    projects: [
      {
        test: {
          name: "unit",
          include: ["tests/**/*.test.ts"],
          exclude: ["tests/e2e/**", ...long],
          isolate: false,
          globalSetup: setup,
          ...common,
        },
      },
      { test: { name: "long", include: long, globalSetup: setup, ...common } },
      {
        test: {
          name: "stress",
          include: ["tests/stress/*.test.ts"],
          env: { CRASHES: process.env.CRASHES ?? "1000", SEED: process.env.SEED ?? String(Date.now() % 1e9) },
          globalSetup: setup,
          ...common,
          testTimeout: 3_600_000,
        },
      },
      {
        test: {
          name: "e2e",
          include: ["tests/e2e/*.test.ts"],
          globalSetup: [setup, "tests/support/fetch-clients.ts", "tests/support/client-litter.ts"],
          ...common,
          testTimeout: 180_000,
        },
      },
    ],
  },
});
