import fs from "node:fs";
import path from "node:path";
import { writeMakingDirs } from "../../base/files";
import { age, table } from "../../base/table";
import { count, lines, oneLine, printable, quoted } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { approveRule, Held, heldRule, rejectRule } from "../../features/mail/holding";
import { attachmentName } from "../../message/format";
import { shortId } from "../../message/id";
import { privateFile } from "../../team/paths";
import * as field from "../fields";
import { readAttachment } from "../mail/attachments";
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
    ...attachments.map(({ name, size, path }) => `File: ${printable(path ?? name)} (${count(size, "byte")})`),
    quoted(body),
  ]);
  return lines(table(rows) || "No mail is held.", contents);
}

/** Only the copies of the message that was last asked for are kept. */
async function withFiles(operator: Caller, message: Held): Promise<Held> {
  const dir = privateFile(operator.team.paths, "held");
  fs.rmSync(dir, { recursive: true, force: true });
  for (const [i, attachment] of (message.attachments ?? []).entries()) {
    attachment.path = path.join(dir, attachmentName(attachment.name));
    writeMakingDirs(attachment.path, await readAttachment(operator, message.id, i), { mode: 0o600 });
  }
  return message;
}

export const verbs = [
  defineVerb({
    name: "held",
    access: "operator",
    section: "steer",
    about: "list the mail that waits for you, or show one message",
    examples: ["held", "held 7k2m9x4q"],
    input: { id: field.text("[id]"), limit: field.limit() },
    async run(operator, { id }) {
      const messages = await ask<typeof heldRule>(operator, "held", { id });
      return id ? Promise.all(messages.map((message) => withFiles(operator, message))) : messages;
    },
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
