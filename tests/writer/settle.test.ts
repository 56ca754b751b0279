import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { teamFrom } from "../../src/team/team";
import { clearAway, keepRefused } from "../../src/writer/settle";
import { scratch } from "../support/team";

test("a refused file that can't be copied stays where it is, under a name that is ignored", () => {
  const team = teamFrom(scratch(), { version: 1, name: "shop" });
  fs.mkdirSync(team.paths.mail, { recursive: true });
  fs.writeFileSync(path.join(team.paths.mail, "api"), "in the way");
  const file = path.join(scratch(), "bad.md");
  const bytes = Buffer.from("no header");
  fs.writeFileSync(file, bytes);
  const seen = {
    owner: "api",
    name: "bad.md",
    kind: "letter",
    file: Buffer.from(file),
    stats: fs.statSync(file),
    bytes,
  };
  const { item, fate } = keepRefused(team, seen);
  clearAway(item);
  expect(fs.existsSync(file)).toBe(false);
  expect(fs.readFileSync(file + /\.\w+\.refused$/.exec(fate)[0])).toEqual(bytes);
});
