import * as v from "valibot";
import { count, oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Context, defineEvent, defineRule, type Feature } from "../../events/feature";
import { countLastMinute } from "../../events/log";
import { OPERATOR, SYSTEM } from "../../team/names";
import { copyViews, noticeDraft } from "./events";
import { messageById } from "./store";

const NOTICES_A_MINUTE = 10;
const LISTED = 20;

export interface Finding {
  what: "planted" | "changed" | "missing" | "moved";
  /** From the team's mail folder. */
  path: string;
  /** Where what was found is kept, from the team root. */
  stray?: string;
  /** The copy that is to be put right. */
  copy?: { member: string; id: string };
}

const tamperEvent = defineEvent<{ findings: Finding[] }>({
  type: "tamper",
  describe: ({ findings: [first, ...more] }) =>
    `${first?.what} ${first?.path}${more.length ? ` and ${more.length} more` : ""}`,
  views: (db, root, { data }) =>
    data.findings.flatMap(({ copy }) => {
      const message = copy && messageById(db, copy.id);
      return message ? copyViews(db, root, copy.member, message) : [];
    }),
});

export function tamperDrafts(context: Context, findings: Finding[]): Draft[] {
  const recorded = tamperEvent.draft(SYSTEM, { findings });
  if (countLastMinute(context, tamperEvent.type, SYSTEM) >= NOTICES_A_MINUTE) return [recorded];
  const lines = findings
    .slice(0, LISTED)
    .map(
      ({ what, path, stray }) => `- ${what}: ${oneLine(path, 300)}${stray ? ` (kept as ${oneLine(stray, 400)})` : ""}`,
    );
  const more = findings.length > LISTED ? [`- and ${findings.length - LISTED} more`] : [];
  const body = [
    "The maildirs were changed behind the writer's back, and match the audit again.",
    ...lines,
    ...more,
    "",
  ].join("\n");
  return [recorded, noticeDraft(context, [OPERATOR], `Tampering undone: ${count(findings.length, "file")}`, body)];
}

/** When the last whole look at the maildirs began; null while the first since the state was made goes on. */
export function lastSweep({ db }: Pick<Context, "db">): number | null {
  return db.get<{ began: number }>("SELECT began FROM sweeps")?.began ?? null;
}

export const sweptRule = defineRule({
  type: "swept",
  schema: v.object({}),
  answer: (context): boolean => lastSweep(context) !== null,
});

export const tamperingFeature: Feature = {
  tables: `
    CREATE TABLE sweeps (one INTEGER PRIMARY KEY, began REAL);
    CREATE TABLE folders (path TEXT PRIMARY KEY, inode TEXT);
    CREATE INDEX copies_by_member ON copies (member, state, id);`,
  events: [tamperEvent],
  rules: [sweptRule],
};
