// What any message must satisfy. The client checks it too, so that a mistake is refused with no writer running.

import { isUtf8 } from "node:buffer";
import * as v from "valibot";
import { refuse } from "../../base/errors";
import { oneLine, safeJson } from "../../base/text";
import { attachmentName, PRIORITIES } from "../../message/format";
import { checkAttachmentsSize, checkBodySize, checkHeaderSize } from "../../message/limits";
import { evidentSecret } from "../../message/secrets";
import { normalName, SYSTEM } from "../../team/names";
import { memberNamed, type Team } from "../../team/team";

export const TextSchema = v.pipe(
  v.string(),
  v.check((value) => value.isWellFormed(), "holds half of a surrogate pair, which no file can store"),
);

export const MAX_WAIT_S = 86_400;
const seconds = v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_WAIT_S, "must be a day at most"));

export const SendSchema = v.strictObject({
  to: v.optional(v.array(v.string()), []),
  subject: v.optional(TextSchema),
  /** Any unique part of an id. */
  inReplyTo: v.optional(v.string()),
  dispatch: v.optional(v.boolean()),
  fresh: v.optional(v.boolean()),
  keepOpen: v.optional(v.boolean()),
  waits: v.optional(seconds),
  moreTime: v.optional(seconds),
  allowSecret: v.optional(v.boolean()),
  replyAll: v.optional(v.boolean()),
  priority: v.optional(v.picklist(PRIORITIES, `must be one of ${PRIORITIES.join(", ")}`)),
  kind: v.optional(v.pipe(v.string(), v.regex(/^[a-z][a-z_-]{0,31}$/, "must be one short lower-case word"))),
  key: v.optional(v.pipe(TextSchema, v.regex(/^[^\0]{1,200}$/, "must have 1 to 200 characters"))),
  attachments: v.optional(v.array(v.string()), []),
});

export type Send = v.InferOutput<typeof SendSchema>;

export function recipients(team: Team, from: string, addresses: string[]): string[] {
  const names = addresses.flatMap((address) => {
    if (normalName(address) === SYSTEM) refuse("Notices from aipass take no answer. Write to @operator instead.");
    if (normalName(address) !== "all") return memberNamed(team, address);
    const others = [...team.agents.keys()].filter((name) => name !== from);
    return others.length ? others : refuse("@all is nobody yet. Add an agent with `aipass agent add NAME`.");
  });
  return [...new Set(names)];
}

export function refuseSecrets(texts: (string | Buffer)[], wayOut = ""): void {
  for (const text of texts) {
    const kind = evidentSecret(typeof text === "string" ? text : text.toString("latin1"));
    if (kind)
      refuse(
        `It holds what looks like ${kind}, and the audit can never forget it. Nothing was sent. Take it out${wayOut}.`,
      );
  }
}

export function admit(send: Send, [body, ...files]: Buffer[]): void {
  if (!send.inReplyTo && !send.to.length) refuse('The message has no recipient. Name one, as in "to: web".');
  if (!(send.subject ?? send.inReplyTo)?.trim()) refuse("The message has no subject. Give it one.");
  checkHeaderSize(Buffer.byteLength(safeJson([send.subject, send.to, send.attachments])));
  if (!body || files.length !== send.attachments.length) refuse("The request lacks a body or an attachment.");
  checkBodySize(body.length);
  if (!isUtf8(body)) {
    refuse("The body is not UTF-8 text. Convert it, or send it with --attach.");
  }
  checkAttachmentsSize(files.reduce((sum, file) => sum + file.length, 0));
  if (!send.allowSecret)
    refuseSecrets([send.subject ?? "", send.key ?? "", body, ...files], ", or if it is no secret, add --allow-secret");
  const seen = new Set<string>();
  for (const name of send.attachments) {
    if (name !== attachmentName(name)) refuse(`An attachment can't be called "${oneLine(name)}". Rename it.`);
    if (seen.has(name.toLowerCase())) refuse(`Two attachments are called "${name}". Rename one.`);
    seen.add(name.toLowerCase());
  }
}
