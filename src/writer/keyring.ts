import path from "node:path";
import { type Key, loadOrCreateKey, loadOrCreateSigner, type Signer } from "../team/keys";

/** The team's keys under one team name. Each is made when it is first needed. */
export class Keyring {
  readonly team: string;
  readonly teamKey: Key;
  private readonly dir: string;
  private readonly signers = new Map<string, Signer>();

  constructor(dir: string, team: string) {
    this.dir = dir;
    this.team = team;
    this.teamKey = loadOrCreateKey(path.join(dir, "team.key"), team);
  }

  address(member: string): { name: string; email: string } {
    return { name: member, email: `${member}@${this.team}` };
  }

  signer(member: string): Signer {
    const file = path.join(this.dir, `${member}.key`);
    const signer = this.signers.get(member) ?? loadOrCreateSigner(file, this.address(member).email, this.teamKey);
    this.signers.set(member, signer);
    return signer;
  }
}
