import fs from "node:fs";
import { expect, test } from "vitest";
import { makeTeam } from "../support/team";

test("a long history is whole in a step's result and in the task's file, as a rebuild writes it", async () => {
  const t = await makeTeam();
  const { task } = t.as("api");
  await task.add("Talk", { body: "The brief" });
  const texts = Array.from({ length: 40 }, (_, i) => `Número ${i}\nsecond line`);
  const results = [];
  for (const text of texts) results.push(await task.comment("t1", text));
  expect(results.map(({ history }) => history.map(({ text }) => text))).toEqual(
    texts.map((_, i) => texts.slice(0, i + 1)),
  );
  await task.claim("t1");
  const { history, path, historyBytes } = await t.json(["task", "comment", "t1", "Last"], { as: "web" });
  expect([history.length, history, historyBytes]).toEqual([42, (await task.show("t1")).history, undefined]);

  const { ino } = fs.statSync(path);
  await task.comment("t1", "Added in place");
  const text = t.read(path);
  expect([fs.statSync(path).ino, fs.statSync(path).mode & 0o777, text.match(/^## /gm).length]).toEqual([
    ino,
    0o444,
    43,
  ]);
  fs.rmSync(path);
  fs.rmSync(t.at(".aipass/run/steps"), { recursive: true });
  await t.json(["repair"]);
  expect(t.read(path)).toBe(text);
  expect((await task.comment("t1", "After")).history).toHaveLength(44);
});
