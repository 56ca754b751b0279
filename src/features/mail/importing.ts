// Takes mail that the operator read from AIPass. It trusts the operator's outbox, and nothing that the mail claims.

import * as v from "valibot";
import { refuse } from "../../base/errors";
import type { Draft } from "../../events/event";
import { type Context, checkInput, type Db, defineRule, type Feature } from "../../events/feature";
import { STATES } from "../../message/entry";
import { type Header, PRIORITIES } from "../../message/format";
import { ID } from "../../message/id";
import { parseJson } from "../../team/config";
import { NAME, RESERVED } from "../../team/names";
import { agentNamed } from "../../team/team";
import { admit, SendSchema } from "./admit";
import { type ImportData, importEvent, mailDraft } from "./events";
import { type MailData, messageById } from "./store";

const name = v.pipe(v.string(), v.regex(NAME), v.notValues(RESERVED));
const origins = v.pipe(v.array(v.pipe(v.string(), v.regex(/^[0-9a-f]{24}$/))), v.maxLength(10));

const OldMailSchema = v.strictObject({
  id: v.pipe(v.string(), v.regex(ID)),
  from: name,
  subject: v.string(),
  body: v.string(),
  date: v.pipe(v.string(), v.isoTimestamp()),
  kind: SendSchema.entries.kind,
  priority: v.optional(v.picklist(PRIORITIES)),
  copies: v.record(name, v.strictObject({ state: v.picklist(STATES), origins })),
  /** The origins of the message that it answers. */
  answers: origins,
});

export type OldMail = v.InferOutput<typeof OldMailSchema>;

/** The batch is the request's one part, as a request's head has no room for it. */
function batchOf([part = Buffer.alloc(0)]: Buffer[]): OldMail[] {
  return checkInput(v.array(OldMailSchema), parseJson(part));
}

function importedAs(db: Db, origin: string): string | undefined {
  return db.get<{ id: string }>("SELECT id FROM origins WHERE origin = ?", origin)?.id;
}

function missingCopies({ copies }: OldMail, isKnown: (origin: string) => unknown): OldMail["copies"] {
  return Object.fromEntries(Object.entries(copies).filter(([, copy]) => !copy.origins.some(isKnown)));
}

function importDrafts({ db, team }: Context, operator: string, batch: OldMail[]): Draft[] {
  // No draft is applied until all are made, so the state doesn't know this batch's own yet.
  const drafted = new Map<string, Header>();
  const ids = new Set<string>();
  const known = (origin: string): Header | undefined => {
    const id = importedAs(db, origin);
    return id ? messageById(db, id)?.header : drafted.get(origin);
  };
  return batch.flatMap((mail) => {
    const { id, from, subject, date, kind, priority } = mail;
    const copies = missingCopies(mail, known);
    const to = Object.keys(copies).map((member) => agentNamed(team, member).name);
    if (!to.length) return [];
    const parts = [Buffer.from(mail.body)];
    admit(checkInput(SendSchema, { to, subject }), parts);
    if (ids.has(id) || messageById(db, id)) refuse(`The id ${id} is taken by another message. Import again.`);
    ids.add(id);
    const parent = mail.answers.map(known).find(Boolean);
    const thread = parent?.thread ?? id;
    const header: Header = {
      id,
      from,
      to,
      subject,
      date,
      thread,
      in_reply_to: parent?.id,
      kind,
      priority,
      imported: true,
    };
    for (const origin of Object.values(copies).flatMap((copy) => copy.origins)) drafted.set(origin, header);
    const { data, trailers, files } = mailDraft(header, parts);
    return importEvent.draft(operator, { ...(data as MailData), copies } satisfies ImportData, { trailers, files });
  });
}

/** Answers with the number of messages that it added, or would add. */
export const importRule = defineRule({
  type: "import",
  operatorOnly: true,
  schema: v.object({ dryRun: v.boolean() }),
  decide: (context, { from, input, parts }) => (input.dryRun ? [] : importDrafts(context, from, batchOf(parts))),
  answer: ({ db }, { input, parts }, events): number =>
    input.dryRun
      ? batchOf(parts).filter((mail) => Object.keys(missingCopies(mail, (it) => importedAs(db, it))).length).length
      : events.filter(({ type }) => type === importEvent.type).length,
});

export const importingFeature: Feature = {
  tables: "CREATE TABLE origins (origin TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID;",
  events: [importEvent],
  rules: [importRule],
};
