// The inside of an envelope, which only the machine that it is for can read.

import type { KeyObject } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as v from "valibot";
import { refuse } from "../../base/errors";
import { keyFromLine, parsePrivateKey } from "../../base/openssh";
import { type Context, checkInput } from "../../events/feature";
import { keyStateOf } from "../../events/keys";
import { newId } from "../../message/id";
import { PACKAGE_DIR } from "../../team/install";
import { TEAM_KEY } from "../../team/keys";
import type * as Age from "./age";
import { type Progress, ProgressSchema, progressFor } from "./backups";
import { pack, type Signed, signEnvelope, unpack } from "./envelope";
import type { Peer } from "./machine-list";

/** What is to be sealed. */
export interface Outgoing {
  to: Peer;
  purpose: "commits" | "receipt" | "request" | "answer" | "beat";
  body: unknown;
  files?: Buffer[];
}

export interface Content {
  purpose: string;
  progress: Progress;
  body: unknown;
  files: Buffer[];
}

export interface Opened extends Signed {
  /** None if its sender is outdated, or sealed it to a key that this writer doesn't hold. */
  inside?: Content;
}

/** `from` is inside too, or another machine could sign what it can't read as its own. */
const InsideSchema = v.object({ from: v.string(), purpose: v.string(), progress: ProgressSchema });

const age = (): typeof Age => require(path.join(PACKAGE_DIR, "dist", "age.js"));

export class Sealer {
  private readonly writer = newId();
  /** By their public halves. A rotated one stays until the writer ends, for what was on its way. */
  private readonly keys = new Map<string, KeyObject>();

  constructor(private readonly context: () => Context) {}

  /** Call it before anything is opened. A failure here is no fault of an envelope's. */
  loadKey(): void {
    const { db, team } = this.context();
    const { teamKey } = keyStateOf(db);
    if (this.keys.has(teamKey)) return;
    age();
    this.keys.set(teamKey, parsePrivateKey(fs.readFileSync(path.join(team.paths.keys, TEAM_KEY), "utf8")));
  }

  /** Never inside a transaction: the progress that it reports must be on disk. */
  async seal({ to, purpose, body, files = [] }: Outgoing, id: string = newId()): Promise<Buffer> {
    const context = this.context();
    const head = { from: context.team.machine, purpose, progress: progressFor(context.db, this.writer, to) };
    const sealed = await age().encrypt(keyFromLine(to.key), pack(head, [Buffer.from(JSON.stringify(body)), ...files]));
    return signEnvelope(this.context(), { id, type: "sealed", to }, sealed);
  }

  /** Rejects to refuse. */
  async open(signed: Signed): Promise<Opened> {
    const key = this.keys.get(signed.key ?? "");
    if (!key || signed.outdated) return signed;
    const plain = await age()
      .decrypt(key, signed.content)
      .catch(() => refuse("its seal can't be opened"));
    const { head, parts } = unpack(Buffer.from(plain.buffer, plain.byteOffset, plain.length));
    const { from, purpose, progress } = checkInput(InsideSchema, head);
    if (from !== signed.peer.name) refuse(`${signed.peer.name} signed what another machine sealed`);
    const [body, ...files] = parts;
    return { ...signed, inside: { purpose, progress, body: JSON.parse(String(body)), files } };
  }
}
