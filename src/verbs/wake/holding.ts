import { age, table } from "../../base/table";
import { count, lines, oneLine, printable, quoted } from "../../base/text";
import { ask } from "../../client/link";
import type { approveRule, Held, heldRule, rejectRule } from "../../features/mail/holding";
import { shortId } from "../../message/id";
import * as field from "../fields";
import { BODY_CAP, wakeLines } from "../mail/text";
import { setSetting } from "../team/agents";
import { defineVerb } from "../verb";

function heldText(messages: Held[], isWhole: boolean): string {
  const rows = messages.map(({ id, from, held, date, dispatch, subject }) => [
    shortId(id),
    `${from} -> ${held.join(", ")}`,
    age(date),
    dispatch ? "dispatch" : "",
    oneLine(subject, isWhole ? BODY_CAP : 100),
  ]);
  const contents = (isWhole ? messages : []).flatMap(({ attachments = [], body }) => [
    ...attachments.map(({ name, size }) => `File: ${printable(name)} (${count(size, "byte")})`),
    quoted(body),
  ]);
  return lines(table(rows) || "No mail is held.", contents);
}

export const verbs = [
  defineVerb({
    name: "held",
    access: "operator",
    section: "steer",
    about: "list the mail that waits for you, or show one message",
    examples: ["held", "held 7k2m9x4q"],
    input: { id: field.text("[id]"), limit: field.limit() },
    run: (operator, { id }) => ask<typeof heldRule>(operator, "held", { id }),
    paged: true,
    text: (messages, { id }) => heldText(messages, !!id),
    json: (messages, { id }) => (id ? messages[0] : messages),
    method: true,
  }),
  defineVerb({
    name: "approve",
    access: "operator",
    section: "steer",
    about: "deliver a held message",
    examples: ["approve 7k2m9x4q --always"],
    input: {
      id: field.text("<id>"),
      always: field.toggle("--always", "also let this sender's later mail to them through"),
    },
    async run(operator, { id, always }) {
      const approved = await ask<typeof approveRule>(operator, "approve", { id });
      for (const name of always ? approved.to : []) {
        const accepts = operator.team.agents.get(name)?.accepts;
        if (accepts) await setSetting(operator, `agents.${name}.accepts`, [...new Set([...accepts, approved.from])]);
      }
      return approved;
    },
    text: ({ id, from, to, wake }) =>
      lines(`Delivered ${shortId(id)} from ${from} to ${to.join(", ")}.`, wakeLines(wake)),
    method: (id: string, options?: { always?: boolean }) => ({ ...options, id }),
    page: {},
  }),
  defineVerb({
    name: "reject",
    access: "operator",
    section: "steer",
    about: "reject a held message; its sender is told",
    examples: ['reject 7k2m9x4q "Not for web to do"'],
    input: { id: field.text("<id>"), reason: field.reason },
    run: (operator, input) => ask<typeof rejectRule>(operator, "reject", input),
    text: ({ id, from }) => `Rejected ${shortId(id)}, and told ${from}.`,
    method: (id: string, reason?: string) => ({ id, reason }),
    page: {},
  }),
];
