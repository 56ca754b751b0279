import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Hints } from "../../src/writer/hints";
import { scratch } from "../support/team";

test("an outbox whose path chokidar spells otherwise, as it does on Windows, is watched", async () => {
  const outbox = `${scratch()}//outbox`;
  fs.mkdirSync(outbox, { recursive: true });
  let looks = 0;
  const hints = new Hints(() => looks++);
  onTestFinished(() => hints.forget("web"));
  hints.follow("web", outbox, "one");
  await expect.poll(() => looks).toBe(1);
  fs.writeFileSync(path.join(outbox, "mail.md"), "");
  await expect.poll(() => looks, { timeout: 10_000 }).toBeGreaterThan(1);
});
