import fs from "node:fs";
import path from "node:path";
import type { KeyState } from "../audit/key-state";
import { removeFile, syncPath } from "../base/files";
import {
  certifiedKey,
  type Key,
  loadOrCreateKey,
  loadOrCreateSigner,
  NEXT_TEAM_KEY,
  type Signer,
  TEAM_KEY,
} from "../team/keys";

/** The team's keys under one team name. Each is made when it is first needed. */
export class Keyring {
  readonly team: string;
  teamKey: Key;
  private readonly dir: string;
  private readonly signers = new Map<string, Signer & { key: string }>();

  constructor(dir: string, team: string) {
    this.dir = dir;
    this.team = team;
    this.teamKey = loadOrCreateKey(path.join(dir, TEAM_KEY), team);
  }

  address(member: string): { name: string; email: string } {
    return { name: member, email: `${member}@${this.team}` };
  }

  /** Never with a retired key, also if a backup has brought one back: that is replaced. */
  signer(member: string, keyState: KeyState): Signer {
    const known = this.signers.get(member);
    if (known && !keyState.retired[known.key]) return known;
    const file = path.join(this.dir, `${member}.key`);
    if (known) removeFile(file);
    const signer = loadOrCreateSigner(file, this.address(member).email, this.teamKey);
    this.signers.set(member, { ...signer, key: certifiedKey(signer.certificate) });
    return this.signer(member, keyState);
  }

  /** The public half of the team key's successor, which is on disk before any commit names it. */
  nextTeamKey(): string {
    return loadOrCreateKey(path.join(this.dir, NEXT_TEAM_KEY), this.team).publicKey;
  }

  /** Puts the successor in the team key's place once the audit names it. Replaces a retired one from a backup. */
  settle(keyState: KeyState): void {
    const [file, next] = [path.join(this.dir, TEAM_KEY), path.join(this.dir, NEXT_TEAM_KEY)];
    if (this.teamKey.publicKey === keyState.teamKey) return;
    if (fs.existsSync(next) && this.nextTeamKey() === keyState.teamKey) fs.renameSync(next, file);
    else if (keyState.retired[loadOrCreateKey(file, this.team).publicKey]) removeFile(file);
    syncPath(this.dir);
    this.teamKey = loadOrCreateKey(file, this.team);
    this.signers.clear();
    removeFile(`${next}.pub`);
  }
}
