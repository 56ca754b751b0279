// Who is on the team: its settings and identities, as the audit records them.
import * as v from "valibot";
import { blobId } from "../audit/object";
import { type Change, changesBetween, describeChange, withChanges } from "../team/changes";
import { type ConfigFile, formatConfig } from "../team/config";
import { SYSTEM } from "../team/names";
import { teamFrom } from "../team/team";
import type { Draft } from "./event";
import { type Db, defineEvent, defineRule, type Feature } from "./feature";

export function setting(db: Db, name: string): string | undefined {
  return db.get<{ value: string }>("SELECT value FROM membership WHERE name = ?", name)?.value;
}

export function set(db: Db, name: string, value: string): void {
  db.run("INSERT OR REPLACE INTO membership VALUES (?, ?)", name, value);
}

/** The JSON of the team.json in force. */
export function configText(db: Db): string | undefined {
  return setting(db, "config");
}

/** Each directory that is or was an agent's, as team.json had it. */
export function agentDirs(db: Db): string[] {
  return JSON.parse(setting(db, "dirs") ?? "[]") as string[];
}

export const configEvent = defineEvent<{ changes: Change[] }>({
  type: "config",
  describe: ({ changes }) => changes.map((it) => (it.key.length ? describeChange(it) : "new team")).join("; "),
  apply(db, { data }) {
    const before = configText(db);
    const after = withChanges(before ? JSON.parse(before) : undefined, data.changes);
    const dirs = Object.entries(after.agents ?? {}).map(([name, { dir }]) => dir ?? `agents/${name}`);
    set(db, "config", JSON.stringify(after));
    set(db, "dirs", JSON.stringify([...new Set([...agentDirs(db), ...dirs])]));
  },
});

export function configDrafts(actor: string, before: ConfigFile | undefined, after: ConfigFile): Draft[] {
  const changes = changesBetween(before, after);
  const files = [{ path: "team.json", bytes: Buffer.from(formatConfig(after)) }];
  return changes.length ? [configEvent.draft(actor, { changes }, { files })] : [];
}

/** The operator vouches for these changes, and for no others that team.json may hold by now. */
export const acceptRule = defineRule({
  type: "accept",
  operatorOnly: true,
  schema: v.object({ changes: v.array(v.object({ key: v.array(v.string()), value: v.optional(v.unknown()) })) }),
  decide({ team }, { from, input }): Draft[] {
    return configDrafts(from, team.file, teamFrom(team.root, withChanges(team.file, input.changes)).file);
  },
  answer: (): null => null,
});

const identityEvent = defineEvent<{ agent: string; blob: string }>({
  type: "identity",
  describe: ({ agent }) => `${agent}'s identity.md`,
  apply(db, { data }) {
    set(db, `identity:${data.agent}`, data.blob);
    if (data.blob !== blobId(Buffer.alloc(0))) set(db, `last-identity:${data.agent}`, data.blob);
  },
});

/** The last identity.md that an agent had, also if that has been deleted since. */
export const identityRule = defineRule({
  type: "identity",
  schema: v.object({ agent: v.string() }),
  answer({ db, blob }, { input }): string | null {
    const id = setting(db, `last-identity:${input.agent}`);
    return id ? blob(id).toString("base64") : null;
  },
});

export function identityDrafts(db: Db, agent: string, bytes: Buffer): Draft[] {
  const blob = blobId(bytes);
  const known = setting(db, `identity:${agent}`);
  if (known === blob || (!known && !bytes.length)) return [];
  return [identityEvent.draft(SYSTEM, { agent, blob }, { files: [{ path: `identities/${agent}.md`, bytes }] })];
}

export const membershipFeature: Feature = {
  tables: `-- config, dirs, identity:AGENT, last-identity:AGENT, and the keys
    CREATE TABLE membership (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;`,
  events: [configEvent, identityEvent],
  rules: [acceptRule, identityRule],
};
