// Who is there. Each writer says so every few seconds, outside the stream, since an old word is worth nothing.

import * as v from "valibot";
import { writeMakingDirs } from "../../base/files";
import type { Context } from "../../events/feature";
import {
  elsewhere,
  homeOf,
  hostOf,
  type Machine,
  type MachineBoard,
  machineBoardFile,
  type Sighting,
} from "../../team/machines";
import { activityOf } from "../../team/presence";
import { activeRun } from "../wake/store";
import { FRESH_MS, WholeSchema } from "./envelope";
import { isOwnKey, machineListOf, machinesOf, standingOf } from "./machine-list";
import type { Opened } from "./sealing";

const BEAT_MS = 5000;
const OFFLINE_MS = 3 * BEAT_MS;

const SightingsSchema = v.record(
  v.string(),
  v.object({ state: v.picklist(["working", "waiting", "idle", "stopped"]), unread: WholeSchema, open: WholeSchema }),
);

function sightings({ db, team, world }: Context): Record<string, Sighting> {
  const copies = (member: string, state: string): number =>
    db.get<{ n: number }>("SELECT count(*) AS n FROM copies WHERE member = ? AND state = ?", member, state)?.n ?? 0;
  const here = [...team.agents.keys()].filter((name) => !elsewhere(team, name));
  return Object.fromEntries(
    here.map((name) => {
      const state = activeRun(db, name) ? "working" : activityOf(world.sessions(name));
      const unread = copies(name, "new");
      return [name, { state, unread, open: unread + copies(name, "read") }];
    }),
  );
}

export class Presence {
  private readonly heard = new Map<string, { at: number; seen: Date; agents: Record<string, Sighting> }>();
  /** The machines whose last word was not sealed. */
  private readonly outdated = new Set<string>();
  /** For each machine, when it last sealed to a key of this one's that the audit here doesn't know. */
  private readonly laterKeys = new Map<string, number>();
  private said = { text: "", at: 0 };
  private written = "";
  private machines = "";
  /** Since when it has listened without a break, such as a lost link or a laptop's sleep. */
  private listened = { since: 0, until: 0 };

  /** None while there is nothing new to say. */
  beat(context: Context): Record<string, Sighting> | undefined {
    const agents = sightings(context);
    const [text, at] = [JSON.stringify(agents), performance.now()];
    if (text === this.said.text && at - this.said.at < BEAT_MS) return undefined;
    this.said = { text, at };
    return agents;
  }

  /** True once after each change to who is on the team. A new machine gets time to be heard. */
  machinesChanged({ db }: Context): boolean {
    const [before, now] = [this.machines, JSON.stringify(machineListOf(db))];
    this.machines = now;
    if (now !== before) this.listened.until = 0;
    return now !== before;
  }

  /** Makes the next beat due. */
  greet(): void {
    this.said.text = "";
  }

  /** True if that machine has just come online. */
  hear({ db }: Context, { peer, at, key = "", outdated, inside }: Opened): boolean {
    if (at <= (this.heard.get(peer.name)?.at ?? 0) || Math.abs(Date.now() - at) > FRESH_MS) return false;
    if (outdated) this.outdated.add(peer.name);
    else if (!isOwnKey(db, key)) this.laterKeys.set(peer.name, performance.now());
    if (inside?.purpose !== "beat" || !v.is(SightingsSchema, inside.body)) return false;
    const isBack = this.outdated.delete(peer.name) || !this.isOnline(peer.name);
    if (isBack) this.greet();
    this.laterKeys.delete(peer.name);
    this.heard.set(peer.name, { at, seen: new Date(), agents: v.parse(SightingsSchema, inside.body) });
    return isBack;
  }

  isOutdated(machine: string): boolean {
    return this.outdated.has(machine);
  }

  private isOnline(machine: string): boolean {
    return Date.now() - (this.heard.get(machine)?.seen.getTime() ?? 0) < OFFLINE_MS;
  }

  /** Keeps the file that `status` reads. */
  show(context: Context, down: string | null): void {
    const { db, team } = context;
    const known = machinesOf(context);
    const hosts = [...team.agents.keys()].flatMap((name) => hostOf(team, name) ?? []);
    const backlog = (name: string, relayed: number): number =>
      db.get<{ n: number }>(
        "SELECT count(*) AS n FROM crossings WHERE machine = ? AND relayed = ? AND result IS NULL",
        ...[name, relayed],
      )?.n ?? 0;
    const stateOf = (name: string): Machine["state"] => {
      const peer = known.find((it) => it.name === name);
      const standing =
        name === team.machine ? standingOf(context) : !peer ? "unapproved" : peer.revoked ? "revoked" : "approved";
      if (standing !== "approved") return standing;
      return !down && (name === team.machine || this.isOnline(name)) ? "online" : "offline";
    };
    const machines = [...new Set([...known.map(({ name }) => name), team.machine ?? "", ...hosts])].map(
      (name): Machine => ({
        name,
        home: name === homeOf(team),
        here: name === team.machine,
        state: stateOf(name),
        seen: this.heard.get(name)?.seen.toISOString() ?? null,
        backlog: { waiting: backlog(name, 0), relayed: backlog(name, 1) },
        ...(this.isOutdated(name) && stateOf(name) === "offline" && { outdated: true }),
      }),
    );
    const agents = machines
      .filter(({ state }) => state === "online")
      .flatMap(({ name }) =>
        Object.entries(this.heard.get(name)?.agents ?? {}).filter(([agent]) => elsewhere(team, agent) === name),
      );
    const now = Date.now();
    this.listened = { since: down || now - this.listened.until > BEAT_MS ? now : this.listened.since, until: now };
    // Rounded, to spare the disk.
    const sureUntil = now - this.listened.since < OFFLINE_MS ? undefined : now - (now % BEAT_MS) + 2 * BEAT_MS;
    const keyLost = [...this.laterKeys.values()].some((at) => performance.now() - at < OFFLINE_MS) || undefined;
    const board: MachineBoard = { down, machines, agents: Object.fromEntries(agents), sureUntil, keyLost };
    const text = JSON.stringify(board);
    if (text !== this.written) writeMakingDirs(machineBoardFile(team.paths), text);
    this.written = text;
  }
}
