import fs from "node:fs";
import path from "node:path";
import { expect, inject, test } from "vitest";
import { REPO, run, scratch } from "../support/team";

test.each([true, false])("npm start plays the night to its end (sandbox: %s)", async (hasSandbox) => {
  const dir = scratch();
  fs.cpSync(inject("bin"), `${dir}/bin`, { recursive: true, filter: (file) => hasSandbox || !file.endsWith("bwrap") });
  const env = { PATH: `${dir}/bin`, TMPDIR: dir };
  const { code, stdout, stderr } = await run(process.execPath, [path.join(REPO, "scripts/demo/night.mjs")], { env });
  expect([code, stderr], stdout).toEqual([0, ""]);
  const count = (pattern) => stdout.match(new RegExp(pattern, "g"))?.length ?? 0;
  expect(stdout).toContain("2 landed, 1 sent back, 0 stuck");
  expect(["belongs to @handbook", " G land: t\\d", "is now fixed"].map(count)).toEqual([1, 2, 1]);
  expect(["EROFS|EPERM", "Left out: the sandbox"].map(count)).toEqual(hasSandbox ? [1, 0] : [0, 1]);
});
