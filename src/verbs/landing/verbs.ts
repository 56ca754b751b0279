import { misuse } from "../../base/errors";
import { count, lines, oneLine, printable } from "../../base/text";
import { shortCommit } from "../../features/tasks/task";
import { LANDED } from "../../team/checkout";
import * as field from "../fields";
import { seen } from "../tasks/steps";
import { mergedText } from "../tasks/text";
import { byId, defineVerb } from "../verb";
import type { MergedAll } from "./operator-merge";

const into = field.once("--into <branch>", "the branch that you are on, if that is not the base");
/** The commits that were on the page: the team's branch, and each approved one. */
const seenAll = field.list();
const some = (ids: string[]): string => oneLine(ids.join(", "), 500);

function mergedAllText({ merged, left, into: branch }: MergedAll): string {
  return lines(
    merged.length
      ? `Merged ${count(merged.length, "task")} into ${printable(branch ?? "")}: ${some(merged)}.`
      : "Nothing waits for your merge.",
    left.length > 0 && `Approved, but not landed: ${some(left)}. See \`aipass task list\`.`,
  );
}

export const verbs = [
  defineVerb({
    name: "task diff",
    access: "agent",
    about: "show what a task's reviewed commit changes",
    examples: ["task diff t1"],
    input: { id: field.text("<id>") },
    run: async (caller, { id }) => (await import("./diff")).diffOf(caller, id),
    text: ({ commits, diff }) =>
      lines(
        commits.map(
          ({ commit, author, subject }) => `${shortCommit(commit)} ${oneLine(author)}: ${oneLine(subject, 200)}`,
        ),
        `\n${printable(diff) || "It changes no file."}`,
      ),
    method: byId,
  }),
  defineVerb({
    name: "task merge",
    access: "operator",
    about: "merge a task's approved commit, or all that has landed",
    examples: ["task merge --all", "task merge t1"],
    input: { id: field.text("[id]"), all: field.toggle("--all", "all that has landed"), into, seen },
    page: { fields: ["id", "seen"] },
    async run(operator, { id, into, seen }) {
      const named = id ?? misuse("Name a task, or give --all.");
      return (await import("./operator-merge")).mergeTask(operator, named, into, seen);
    },
    async terminal(operator, input, { usual }) {
      if (!input.all) return usual(input);
      if (input.id) misuse("Name a task or give --all, not both.");
      const json = await (await import("./operator-merge")).mergeAll(operator, input.into);
      return { json, text: mergedAllText(json) };
    },
    text: mergedText,
    method: (id: string, options?: { into?: string }) => ({ ...options, id }),
  }),
  defineVerb({
    name: "task mergeAll",
    access: "operator",
    input: { into, seen: seenAll },
    page: { fields: ["seen"] },
    run: async (operator, { into, seen }) => (await import("./operator-merge")).mergeAll(operator, into, seen),
    method: true,
  }),
  defineVerb({
    name: "task publish",
    access: "operator",
    about: `push ${LANDED}, and open or update its draft pull request`,
    examples: ["task publish"],
    input: {
      remote: field.once("--remote <name>", "where to push (default: the base's remote, or origin)"),
      seen: seenAll,
    },
    page: { fields: ["seen"] },
    run: async (operator, { remote, seen }) => (await import("./publish")).publish(operator, remote, seen),
    text: ({ commit, remote, base, tasks, pullRequest }) =>
      lines(
        `Pushed ${LANDED} (${shortCommit(commit)}) to ${printable(remote)}, with ${some(tasks)}.`,
        pullRequest
          ? `Its pull request: ${oneLine(pullRequest, 300)}`
          : `gh is not installed, so open a pull request into ${printable(base)} yourself.`,
        `The tasks are done once your ${printable(base)} has their work.`,
      ),
    method: true,
  }),
];
