// Which machines are on the team. The home machine decides, and each change carries the whole list to the others.

import * as v from "valibot";
import { refuse } from "../../base/errors";
import { fingerprint } from "../../base/openssh";
import { oneLine } from "../../base/text";
import type { Committed, Draft } from "../../events/event";
import { type Context, type Db, defineEvent, defineRule } from "../../events/feature";
import { keyStateOf, teamKeys } from "../../events/keys";
import { MachineNameSchema, PublicKeySchema } from "../../team/config";
import { homeOf } from "../../team/machines";
import { SYSTEM } from "../../team/names";
import type { Team } from "../../team/team";

export const MACHINE_TABLES = "CREATE TABLE relay (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;";

export const MachineListSchema = v.object({
  /** Not the home machine, whose key is in team.json. A revoked one has no certificate. */
  machines: v.array(v.object({ name: MachineNameSchema, key: PublicKeySchema, certificate: v.optional(v.string()) })),
  /** Members whose keys the home machine has revoked. */
  revoked: v.array(v.string()),
});

export type MachineList = v.InferOutput<typeof MachineListSchema>;

function stored(db: Db, name: string): string | undefined {
  return db.get<{ value: string }>("SELECT value FROM relay WHERE name = ?", name)?.value;
}

export function machineListOf(db: Db): MachineList {
  return JSON.parse(stored(db, "roster") ?? '{"machines":[],"revoked":[]}') as MachineList;
}

/** The last crossing that was confirmed by an earlier machine of that name. Its successor is owed none up to there. */
export function replacedAt(db: Db, machine: string): number {
  return Number(stored(db, `replaced:${machine}`) ?? 0);
}

export const machineListEvent = defineEvent<MachineList>({
  type: "machines",
  describe: ({ machines, revoked }) =>
    [
      ...machines.map(({ name, certificate }) => `${name} ${certificate ? "certified" : "revoked"}`),
      ...revoked.map((name) => `${name}'s key revoked`),
    ].join(", "),
  apply(db, { data }) {
    for (const { name, key } of machineListOf(db).machines) {
      if (!data.machines.some((it) => it.name === name && it.key !== key)) continue;
      const last = "SELECT ?, max(seq) FROM crossings WHERE machine = ? AND result IS NOT NULL";
      db.run(`INSERT OR REPLACE INTO relay ${last}`, `replaced:${name}`, name);
    }
    db.run("INSERT OR REPLACE INTO relay VALUES ('roster', ?)", JSON.stringify(data));
  },
});

/** Another machine has replaced its key, so the ones before it count no more. */
export const successionEvent = defineEvent<{ machine: string; approved: string; key: string }>({
  type: "machine-key",
  describe: ({ machine }) => `${machine} has a new key`,
  apply: (db, { data }) => db.run("INSERT OR REPLACE INTO relay VALUES (?, ?)", data.approved, data.key),
});

export interface Peer {
  name: string;
  /** The key that was approved. */
  approved: string;
  /** The latest of its successors that was seen. */
  key: string;
  revoked: boolean;
}

/** Every machine that has a key, this one too. */
export function machinesOf({ db, team }: Pick<Context, "db" | "team">): Peer[] {
  const home = { name: homeOf(team), key: team.config.relay?.key ?? "", certificate: "none needed" };
  return [home, ...machineListOf(db).machines.filter(({ name }) => name !== home.name)].map(
    ({ name, key, certificate }) => ({
      name,
      approved: key,
      key: stored(db, key) ?? key,
      revoked: !certificate,
    }),
  );
}

/** The key in use, after those that vouched for it. A key that was lost is nobody's. */
export function ownKeys(db: Db): string[] {
  const keys = teamKeys(db);
  const first = keys.findLastIndex(({ publicKey, vouched }, i) => !vouched && publicKey !== keys[i - 1]?.publicKey);
  return keys.slice(first).map(({ publicKey }) => publicKey);
}

export function isOwnKey(db: Db, key: string): boolean {
  return ownKeys(db).includes(key);
}

/** Whether the others would believe this machine. */
export function standingOf(context: Context): "approved" | "unapproved" | "revoked" {
  const me = machinesOf(context).find(({ name }) => name === context.team.machine);
  return me && isOwnKey(context.db, me.approved) ? (me.revoked ? "revoked" : "approved") : "unapproved";
}

export function machinePrincipal(team: Team, name: string): string {
  return `machine:${name}@${team.config.name}`;
}

/** Every certificate is issued anew, so that the list stands on the team key of its time. */
function machineListDraft(context: Context, actor: string, machines: MachineList["machines"]): Draft {
  const { db, team, world } = context;
  const issued = machines.map(({ name, key, certificate }) => ({
    name,
    key,
    certificate: certificate && world.certify(key, machinePrincipal(team, name)),
  }));
  return machineListEvent.draft(actor, { machines: issued, revoked: keyStateOf(db).revoked });
}

function requireHome({ team }: Context): void {
  if (!team.machine) refuse("This team is on one machine. Begin with: aipass machine home NAME --url nats://HOST");
  if (team.machine !== homeOf(team)) refuse(`Only the home machine, ${homeOf(team)}, can do that. Run it there.`);
}

export interface Approved {
  name: string;
  fingerprint: string;
}

export const approveRule = defineRule({
  type: "machine-approve",
  operatorOnly: true,
  schema: v.object({ team: v.string(), name: MachineNameSchema, key: PublicKeySchema }),
  decide(context, { from, input: { team, name, key } }): Draft[] {
    requireHome(context);
    if (team !== context.team.config.name) refuse(`That request is for team ${oneLine(team)}. Approve it there.`);
    const twin = machinesOf(context).find((it) => it.name !== name && [it.approved, it.key].includes(key));
    if (name === context.team.machine || twin || isOwnKey(context.db, key))
      refuse(`That name or key is ${twin?.name ?? context.team.machine}'s. Join from a fresh clone, under a new name.`);
    const others = machineListOf(context.db).machines.filter((it) => it.name !== name);
    return [machineListDraft(context, from, [...others, { name, key, certificate: "new" }])];
  },
  answer: (_, { input }): Approved => ({ name: input.name, fingerprint: fingerprint(input.key) }),
});

export const revokeRule = defineRule({
  type: "machine-revoke",
  operatorOnly: true,
  schema: v.object({ name: v.string() }),
  decide(context, { from, input: { name } }): Draft[] {
    requireHome(context);
    const { machines } = machineListOf(context.db);
    if (name === context.team.machine)
      refuse("The home machine can't be revoked. For a new key: aipass keys rotate team");
    const found = machines.find((it) => it.name === name);
    if (!found) refuse(`No machine ${oneLine(name)} has joined. \`aipass machine list\` shows those that have.`);
    const after = machines.map((it) => (it === found ? { name, key: it.key } : it));
    return found.certificate ? [machineListDraft(context, from, after)] : [];
  },
  answer: (_, { input }): { name: string } => input,
});

export const ownKeyRule = defineRule({
  type: "machine-key",
  schema: v.object({}),
  answer: ({ db }): Approved & { key: string } => {
    const { team, teamKey } = keyStateOf(db);
    return { name: team, key: teamKey, fingerprint: fingerprint(teamKey) };
  },
});

/** The others must hear when a member's key is revoked or replaced, and when the home machine's key in team.json changes. */
export function renewMachineList(context: Context, { type, data }: Committed): Draft[] {
  const { db, team } = context;
  if (!team.machine || team.machine !== homeOf(team) || !["revoke", "rotate", "config"].includes(type)) return [];
  const { machines, revoked } = machineListOf(db);
  const rekeyed = (data as { changes?: { key: string[] }[] }).changes?.some(({ key }) => key.join() === "relay,key");
  const due = rekeyed || String(revoked) !== String(keyStateOf(db).revoked);
  return machines.length && due ? [machineListDraft(context, SYSTEM, machines)] : [];
}
