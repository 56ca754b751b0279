import { expect, test } from "vitest";
import { shell, teamWithCodex } from "../support/codex";

test("what a sandboxed run remembers and proposes is there at the start of its next session", async () => {
  const { t, model, ended } = await teamWithCodex();
  model.scripts.web = [
    shell("aipass remember 'Warm the cache' && aipass lesson propose 'Use UTC' --evidence 'It failed' --for @web"),
    { text: "Done." },
  ];
  await t.json(["dispatch", "@web", "First"]);
  expect(await ended("web", 1)).toMatchObject([{ trust: "sandbox" }]);
  const [lesson] = await t.as("api").lesson.list();
  await t.as("api").lesson.accept(lesson.id, "Reproduced it");
  await t.json(["dispatch", "@web", "Second"]);
  await ended("web", 2);
  const { seen } = model.turnsOf("web").at(-1);
  expect(seen).not.toContain("aipass remember 'Warm");
  expect(seen).toMatch(/## Your role.*## Lessons.*Use UTC.*## Your own notes.*: Warm the cache/s);
});
