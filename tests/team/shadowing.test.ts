import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { shadowNotes } from "../../src/verbs/team/shadowing";
import { REPO, scratch } from "../support/team";

function folderOf(make) {
  const dir = scratch();
  for (const name of ["aipass", "drone"]) make(path.join(dir, name), name);
  return dir;
}
const scripts = (text, mode = 0o755) => folderOf((file, name) => fs.writeFileSync(file, text(name), { mode }));
const python = (name) => `#!/usr/bin/python3\nfrom aipass.${name}.cli import main\nmain()\n`;
const linked = () => folderOf((file, name) => fs.symlinkSync(path.join(REPO, "bin", `${name}.js`), file));
const notes = (...dirs) => shadowNotes({ PATH: dirs.join(path.delimiter) });

test("each command of AIPass's that comes before ours is named, with the way out", () => {
  const [theirs, ours] = [scripts(python), linked()];
  expect(notes(theirs, ours)).toEqual(
    ["aipass", "drone"].map((name) =>
      expect.stringMatching(`^\`${name}\` runs ${theirs}/${name}.* Put ${ours} before`),
    ),
  );
  expect(notes(ours, theirs)).toEqual([]);
  fs.rmSync(path.join(theirs, "aipass"));
  expect(notes(theirs)).toEqual([expect.stringMatching(/^`drone` runs .*npm install --global/)]);
});

test("a script that runs ours shadows nothing, and neither does what a shell would pass over", () => {
  const shims = scripts((name) => `#!/bin/sh\nexec node "$basedir/../aipass-mail/bin/${name}.js" "$@"\n`);
  expect(notes(shims, scripts(python))).toEqual([]);
  const dangling = folderOf((file) => fs.symlinkSync(`${file}.gone`, file));
  const folders = folderOf((file) => fs.mkdirSync(file));
  expect(notes(scripts(python, 0o644), dangling, folders, linked())).toEqual([]);
  expect(shadowNotes({})).toEqual([]);
});
