import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writeMakingDirs } from "../../src/base/files";
import { managedBy } from "../../src/runtimes/claude/obstacles";

test("Claude Code's managed drop-in files count, and the last one wins", () => {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "aipass-managed-"));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  const after = (file, disableAllHooks) => {
    writeMakingDirs(path.join(dir, file), JSON.stringify({ disableAllHooks }));
    return managedBy("disableAllHooks", dir)?.slice(dir.length + 1);
  };
  expect(after("managed-settings.json", true)).toBe("managed-settings.json");
  expect(after("managed-settings.d/10.json", false)).toBeUndefined();
  expect(after("managed-settings.d/30.json.bak", true)).toBeUndefined();
  expect(after("managed-settings.d/20.json", true)).toBe("managed-settings.d/20.json");
});
