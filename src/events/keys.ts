// The team's keys, and the doubts about its history, as the audit records them.

import * as v from "valibot";
import { type Doubt, followKeys, isKeyEvent, type KeyState, noKeys, TEAM, type TeamKey } from "../audit/key-state";
import { refuse } from "../base/errors";
import { fingerprint } from "../base/openssh";
import { normalName, SYSTEM } from "../team/names";
import { memberNamed, members } from "../team/team";
import type { Draft } from "./event";
import { type Context, type Db, defineEvent, defineRule, type Feature } from "./feature";
import { set, setting } from "./membership";

export function keyStateOf(db: Db): KeyState {
  const text = setting(db, "trust");
  return text ? (JSON.parse(text) as KeyState) : noKeys();
}

export function teamKeys(db: Db): TeamKey[] {
  return JSON.parse(setting(db, "team-keys") ?? "[]") as TeamKey[];
}

const teamKeyEvent = defineEvent<TeamKey>({
  type: "team-key",
  describe: ({ team, vouched }) => `the ${vouched ? "next " : ""}key of team ${team}`,
  apply: (db, { data }) => set(db, "team-keys", JSON.stringify([...teamKeys(db), data])),
});

export function teamKeyDrafts(db: Db, key: TeamKey): Draft[] {
  const latest = teamKeys(db).at(-1);
  if (latest?.team === key.team && latest.publicKey === key.publicKey) return [];
  const files = [{ path: "keys/team.pub", bytes: Buffer.from(`${key.publicKey}\n`) }];
  return [teamKeyEvent.draft(SYSTEM, key, { files })];
}

const keyEvent = defineEvent<{ member: string; certificate: string }>({
  type: "key",
  describe: ({ member }) => `certify ${member}`,
  apply: (db, { data }) => set(db, `key:${data.member}`, data.certificate),
});

export function keyDrafts(db: Db, member: string, certificate: string): Draft[] {
  if (setting(db, `key:${member}`) === certificate) return [];
  const files = [{ path: `keys/${member}-cert.pub`, bytes: Buffer.from(`${certificate}\n`) }];
  return [keyEvent.draft(SYSTEM, { member, certificate }, { files })];
}

export const rotateEvent = defineEvent<{ member: string }>({
  type: "rotate",
  describe: ({ member }) => `${member}'s key`,
  apply: (db, { data }) => set(db, `revoked:${data.member}`, ""),
});
const revokeEvent = defineEvent<{ member: string }>({
  type: "revoke",
  describe: ({ member }) => `${member}'s key`,
  apply: (db, { data }) => set(db, `revoked:${data.member}`, "yes"),
});
const keysTrustEvent = defineEvent<null>({
  type: "trust",
  describe: () => "the operator accepts the keys and the history",
});

export const setAsideEvent = defineEvent<{ ref: string }>({
  type: "set-aside",
  describe: ({ ref }) => `the branch was moved behind the writer's back, see ${ref}`,
});

export const lostEvent = defineEvent<{ head: string }>({
  type: "lost",
  describe: ({ head }) => `the history that ended at ${head} is gone`,
});

const MemberSchema = v.object({ member: v.string() });

/** It only retires the key. The writer replaces a retired key wherever it finds one, so a crash can't come between. */
export const rotateRule = defineRule({
  type: "keys-rotate",
  operatorOnly: true,
  schema: MemberSchema,
  decide({ team }, { from, input }): Draft[] {
    const name = normalName(input.member);
    return [rotateEvent.draft(from, { member: name === TEAM || name === SYSTEM ? name : memberNamed(team, name) })];
  },
  answer: (): null => null,
});

export const revokeRule = defineRule({
  type: "keys-revoke",
  operatorOnly: true,
  schema: MemberSchema,
  decide({ db, team }, { from, input }): Draft[] {
    const name = normalName(input.member);
    if (name === TEAM || name === SYSTEM) {
      refuse(`The writer can't work without that key. Replace it: aipass keys rotate ${name}`);
    }
    const { keys, revoked } = keyStateOf(db);
    // A removed agent still has a key.
    const member = Object.hasOwn(keys, name) ? name : memberNamed(team, name);
    return revoked.includes(member) ? [] : [revokeEvent.draft(from, { member })];
  },
  answer: (): null => null,
});

/** It commits even with no doubt on record: `verify` may hold one of its own, against its checkpoint. */
export const keysTrustRule = defineRule({
  type: "keys-accept",
  operatorOnly: true,
  schema: v.object({}),
  decide: (_, { from }): Draft[] => [keysTrustEvent.draft(from, null)],
  answer: ({ db }, _, [event]): Doubt[] => keyStateOf(db).doubts.filter(({ accepted }) => accepted === event?.commit),
});

export interface KeyEntry {
  name: string;
  fingerprint: string;
  state: "active" | "revoked" | "removed";
}

export const keysRule = defineRule({
  type: "keys",
  schema: v.object({}),
  answer({ db, team }): KeyEntry[] {
    const { teamKey, keys, revoked } = keyStateOf(db);
    const present = [TEAM, SYSTEM, ...members(team)];
    return Object.entries({ [TEAM]: teamKey, ...keys }).map(([name, key]) => ({
      name,
      fingerprint: fingerprint(key),
      state: revoked.includes(name) ? "revoked" : present.includes(name) ? "active" : "removed",
    }));
  },
});

/** Refuses a request that would send mail from a member whose key is revoked. */
function checkNotRevoked({ db }: Context, { from }: { from: string }, drafts: Draft[]): void {
  const sends = drafts.some(({ type, actor }) => actor === from && ["mail", "held", "import"].includes(type));
  if (sends && setting(db, `revoked:${from}`)) {
    refuse(
      `${from}'s key is revoked, so nothing was sent. The operator gives it a new one: aipass keys rotate ${from}`,
    );
  }
}

/** It shares the membership's table. */
export const keysFeature: Feature = {
  tables: "",
  events: [teamKeyEvent, keyEvent, rotateEvent, revokeEvent, keysTrustEvent, setAsideEvent, lostEvent],
  rules: [keysRule, rotateRule, revokeRule, keysTrustRule],
  admit: checkNotRevoked,
  follow(db, event) {
    if (isKeyEvent(event)) set(db, "trust", JSON.stringify(followKeys(keyStateOf(db), event)));
  },
};
