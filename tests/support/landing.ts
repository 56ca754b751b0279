// A project with a real check, and a team whose queue runs it.
import { expect } from "vitest";
import { emptyProject } from "./project";
import { emptyFolder, makeTeam } from "./team";

/** Each file in uses/ names one in lib/ that must be there. */
export const CHECK = 'for f in uses/*; do [ -e "lib/$(cat $f)" ] || { echo "$f needs lib/$(cat $f)"; exit 1; }; done';
export const PROJECT = { "check.sh": CHECK, "lib/a": "", "lib/old": "", "uses/a": "a", "title.txt": "one\n" };

export async function landingTeam(landing = {}, files = {}) {
  // Outside /tmp, which some sandboxes leave open.
  const t = await makeTeam([], emptyProject({ ...PROJECT, ...files }, emptyFolder("shop", "/var/tmp")));
  const operator = t.as("operator");
  for (const name of ["dev", "rev"]) await operator.agent.add(name, { worktree: true, runtime: "none" });
  await operator.config.set("landing", { check: "sh check.sh", ...landing });
  const [boss, dev, rev] = ["operator", "dev", "rev"].map((name) => t.as(name).task);
  const until = async (id, wanted) => {
    await expect.poll(() => boss.show(id)).toMatchObject(wanted);
    return boss.show(id);
  };
  /** Adds a task, and takes it as far as its check. */
  const submit = async (changes, options = {}) => {
    const { id } = await boss.add("Work $(here)", options);
    await dev.claim(id);
    t.commit("dev", changes);
    await dev.review(id, { reviewer: "rev", text: "My notes" });
    return id;
  };
  const approve = async (id) =>
    rev.approve(
      id,
      (await until(id, { check: { date: expect.any(String), seconds: expect.any(Number) } })).review.commit,
    );
  const landed = (id) => until(id, { landed: expect.any(String) });
  const land = async (changes, options = {}) => landed((await approve(await submit(changes, options))).id);
  const at = (name) => t.git("rev-parse", name).trim();
  return {
    ...{ ...t, operator, boss, dev, rev, until, submit, approve, landed, land },
    commitOf: at,
    own: (...args) => t.git("-C", t.dirOf("dev"), ...args).trim(),
    landedFiles: () => t.git("diff", "--name-only", "main...aipass-landed").split("\n").filter(Boolean),
    subjects: async (who) => (await t.as(who).inbox({ all: true, limit: 0 })).map(({ subject }) => subject).reverse(),
  };
}
