import { expect, test } from "vitest";
import { emptyProject } from "../support/project";
import { makeTeam } from "../support/team";

test("reviews, proposals, escalations and lapsed claims are each listed once, until they are dealt with", async () => {
  const t = await makeTeam([], emptyProject({ "a.txt": "one\n" }));
  const [operator, needs] = [t.as("operator"), async () => (await t.as("operator").monitor.needs()).map(said)];
  const said = ({ kind, summary }) => `${kind} ${summary}`;
  for (const name of ["dev", "rev"]) await operator.agent.add(name, { worktree: true, runtime: "none" });
  const dev = t.as("dev");

  await operator.task.add("Fix");
  await dev.task.claim("t1");
  const commit = t.commit("dev", { "a.txt": "two\n" });
  await dev.task.review("t1", { reviewer: "operator" });
  expect(await needs()).toEqual(["review dev: Review t1: Fix"]);
  await operator.task.approve("t1", commit);
  const lesson = await dev.lesson.propose({ text: "Use UTC", evidence: "t1", for: "team" });
  expect(await needs()).toEqual(["review t1 waits for your merge: Fix", "review dev proposes a lesson"]);
  await operator.task.merge("t1");
  await operator.lesson.accept(lesson.id, "Sound advice");
  expect(await needs()).toEqual([]);

  await operator.config.set("errors", { escalateMinutes: 0, escalateCount: 1 });
  for (let i = 0; i < 3; i++) await operator.errors.report("TypeError: no id", { agent: "dev" });
  await operator.config.set("limits.leaseMinutes", 0.001);
  await operator.task.add("Left");
  await dev.task.claim("t2");
  await expect
    .poll(needs)
    .toEqual([expect.stringMatching(/^escalation An error of dev's goes on/), "stalled t2 lost its owner: Left"]);
  await operator.task.cancel("t2");
  await operator.view((await operator.monitor.needs())[0].id);
  expect(await needs()).toEqual([]);
});

test("unread mail past the newest 200 is one more item", async () => {
  const t = await makeTeam(["api"]);
  const send = (i) => t.as("api").email({ to: "operator", subject: `Note ${i}` });
  const commands = async () => (await t.as("operator").monitor.needs()).map(({ command }) => command);
  await Promise.all(Array.from({ length: 200 }, (_, i) => send(i)));
  expect(await commands()).toHaveLength(200);
  await Promise.all([send(200), send(201)]);
  expect((await commands()).filter((it) => !it.startsWith("aipass view"))).toEqual(["aipass inbox --limit 0"]);
});
