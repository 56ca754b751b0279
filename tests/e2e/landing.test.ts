import { expect, test } from "vitest";
import { openPage } from "../support/browser";
import { teamWithClients } from "../support/clients";
import { PROJECT } from "../support/landing";
import { bash } from "../support/model";
import { run } from "../support/team";
import { atRest } from "../support/waking";

/** For each task: its first try, and what mends it when it comes back. */
const WORK = {
  t1: ["touch lib/one && echo first > title.txt"],
  t2: ["printf one > uses/one && touch lib/two"],
  t3: ["printf two > uses/two"],
  t4: ["echo fourth > title.txt && printf old > uses/old", "echo both > title.txt"],
  t5: ["git rm -q lib/old", "git rm -qf uses/old"],
};

test("five tasks reach a green aipass-landed with no operator: a chain, a conflict, and two that are red together; the morning is done in the browser", async () => {
  const manifest = JSON.stringify({ name: "shop", private: true, scripts: { test: "sh check.sh" } });
  const { t, model } = await teamWithClients([], {
    ...PROJECT,
    "package.json": manifest,
    ".gitignore": "node_modules\n",
  });
  await run("pnpm", ["install"], { cwd: t.root, env: t.env });
  t.git("add", ".");
  t.git("commit", "-qm", "Start");
  const start = t.git("rev-parse", "HEAD").trim();
  expect((await t.json(["init", "--pack", "pair"])).landing).toMatchObject({ check: "pnpm test" });
  const { task: boss, ...operator } = t.as("operator");
  const tasks = async () => (await boss.list({ all: true })).sort((a, b) => a.id.localeCompare(b.id));

  // Each turn, the model takes the step that the board calls for.
  const develop = async () => {
    const next = (await tasks()).find(({ state }) => state === "open" || state === "claimed");
    if (!next) return { text: "Done." };
    const work = next.review ? `{ git merge --no-edit aipass-landed; ${WORK[next.id][1]}; }` : WORK[next.id][0];
    return bash(
      `aipass task claim ${next.id} && ${work} && git add -A && git commit -qm ${next.id} && aipass task review ${next.id} @reviewer`,
    );
  };
  const review = async () => {
    const all = await tasks();
    const next = all.find(({ state, check }) => state === "review" && check.status === "passed");
    // The first three begin from one commit, and t5 lands after t4.
    const waits = !all[4].review || (next?.id === "t5" && !all[3].landed);
    if (waits)
      return all.some(({ id, state }) => id === "t4" && state === "review") && all[4].review
        ? verdict(all[3])
        : bash("sleep 2");
    return next ? verdict(next) : { text: "Done." };
  };
  const verdict = ({ id, review, check }) =>
    bash(
      check.status === "passed"
        ? `aipass task checkout ${id} && aipass task approve ${id} ${review.commit}`
        : "sleep 1",
    );
  model.scripts.developer = Array(60).fill(develop);
  model.scripts.reviewer = Array(120).fill(review);
  await operator.pause();
  for (const [id, after] of [["t1"], ["t2", "t1"], ["t3", "t2"], ["t4"], ["t5"]])
    await boss.add(`Work ${id}`, { owner: "developer", after: after && [after] });
  await operator.resume();

  await expect
    .poll(async () => (await tasks()).filter(({ landed }) => landed).length, { timeout: 240_000, interval: 1000 })
    .toBe(5);
  await atRest(t);
  expect(
    t
      .commits("task")
      .filter((it) => / (conflict|red) /.test(it))
      .map((it) => it.split(" ").slice(2, 4).join(" ")),
  ).toEqual(["conflict t4", "red t5"]);
  expect([...model.results("developer"), ...model.results("reviewer")].filter(({ failed }) => failed)).toEqual([]);
  expect(t.git("rev-parse", "HEAD").trim()).toBe(start);
  expect(new Set(t.git("log", "--format=%an", `${start}..aipass-landed`).trim().split("\n"))).toEqual(
    new Set(["developer"]),
  );

  const runs = t.commits("run").length;
  const { page, go, press, confirm, sees } = await openPage(t);
  await sees("5 landed");
  await sees("a conflict. Now landed.");
  await page.getByRole("link", { name: "the check failed" }).click();
  await page.locator("summary", { hasText: "failed" }).click();
  await page.getByRole("group", { name: "The check's log" }).getByText("uses/old needs lib/old").waitFor();
  await page.locator("summary", { hasText: "uses/old" }).waitFor();
  expect(await page.locator(".facts").textContent()).toMatch(/Approved byreviewer.*Cost\$\d/);
  await go("morning");
  await press("Merge all");
  await confirm("Merge");
  await sees("Merged 5 tasks into");
  expect((await tasks()).map(({ state }) => state)).toEqual(Array(5).fill("done"));
  expect([(await run("pnpm", ["test"], { cwd: t.root, env: t.env })).code, t.read("title.txt")]).toEqual([0, "both\n"]);
  await atRest(t);
  expect([t.commits("run").length, (await t.json(["verify"])).ok]).toEqual([runs, true]);
}, 400_000);
