import path from "node:path";
import type { KeyState } from "../audit/key-state";
import { writeSigners } from "../audit/signers";
import { fail, messageOf } from "../base/errors";
import { lstatIfExists, stampOf, stampSafely, writeIfChanged } from "../base/files";
import { readUntrusted } from "../base/untrusted";
import { keyDrafts, teamKeyDrafts, teamKeys } from "../events/keys";
import { agentDirs, configDrafts, identityDrafts } from "../events/membership";
import { isBeingCheckedOut } from "../team/checkout";
import { formatConfig } from "../team/config";
import { allowedSigner } from "../team/keys";
import { makeMaildir } from "../team/layout";
import { SYSTEM } from "../team/names";
import { agentFile, teamPaths } from "../team/paths";
import { members, type Team, teamToTakeUp } from "../team/team";
import type { Ledger } from "./ledger";

const MAX_IDENTITY = 1024 * 1024;

/** Follows team.json and the agents' identities, and commits what changes. */
export class TeamFollower {
  private readonly root: string;
  private readonly ledger: Ledger;
  private configStamp: string | undefined;
  private gitWasBusy = false;
  private keyState: KeyState | undefined;
  private published: Team | undefined;
  private readonly identityStamps = new Map<string, string>();

  constructor(root: string, ledger: Ledger) {
    this.root = root;
    this.ledger = ledger;
  }

  /** The team in force, after taking up any edit. A broken edit leaves the last good one. */
  current(): Team {
    const { config } = teamPaths(this.root);
    const stamp = stampOf(lstatIfExists(config));
    const changed = this.ledger.team !== this.published || this.ledger.keyState !== this.keyState;
    if (changed || stamp !== this.configStamp || (this.gitWasBusy && !isBeingCheckedOut(config))) {
      // A pull looks like a checkout until git has finished.
      this.gitWasBusy = isBeingCheckedOut(config);
      this.takeUp();
    }
    this.keyState = this.ledger.keyState;
    this.configStamp = stamp;
    const team = this.ledger.team ?? fail("The audit holds no team.");
    if (team !== this.published) this.publish(team);
    return team;
  }

  private takeUp(): void {
    const before = this.ledger.team;
    let team: Team;
    try {
      team = teamToTakeUp(this.root, before?.file);
    } catch (error) {
      team = before ?? fail(messageOf(error));
    }
    const keys = this.ledger.keysFor(team.config.name);
    const db = this.ledger.state;
    if (
      this.ledger.keyState.retired[keys.teamKey.publicKey] &&
      keys.teamKey.publicKey === this.ledger.keyState.teamKey
    ) {
      // Signed under the old key, which so vouches for the new one.
      const next = { team: keys.team, publicKey: keys.nextTeamKey(), vouched: true };
      this.ledger.transact((record) => record(teamKeyDrafts(db, next)));
    }
    keys.settle(this.ledger.keyState);
    this.ledger.transact((record, now) => {
      record(teamKeyDrafts(db, { team: keys.team, publicKey: keys.teamKey.publicKey }));
      for (const member of [SYSTEM, ...members(team)]) {
        const { keyState } = this.ledger;
        if (!keyState.revoked.includes(member))
          record(keyDrafts(db, member, keys.signer(member, keyState).certificate));
      }
      record(configDrafts(SYSTEM, before?.file, team.file));
      this.ledger.history.tell(this.ledger.context(now), record);
    });
    const signers = teamKeys(db).map((key) => allowedSigner(key.team, key.publicKey));
    writeSigners(team.paths.git, signers);
    this.noteIdentities(team);
  }

  private publish(team: Team): void {
    for (const member of members(team)) makeMaildir(team.paths, member);
    writeIfChanged(team.paths.agentDirs, JSON.stringify(agentDirs(this.ledger.state)));
    writeIfChanged(team.paths.inForce, formatConfig(team.file));
    this.published = team;
  }

  noteIdentities(team: Team): void {
    const changed = [...team.agents.values()]
      .map(({ name, dir }) => ({ name, file: agentFile(dir, "identity.md") }))
      .map((it) => ({ ...it, stamp: stampSafely(it.file) }))
      .filter(({ name, stamp }) => stamp !== this.identityStamps.get(name));
    this.ledger.transact((record) => {
      for (const { name, file } of changed) {
        const bytes = readUntrusted(path.dirname(file), path.basename(file), MAX_IDENTITY) ?? Buffer.alloc(0);
        record(identityDrafts(this.ledger.state, name, bytes));
      }
    });
    for (const { name, stamp } of changed) this.identityStamps.set(name, stamp);
  }
}
