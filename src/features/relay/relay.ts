// Runs beside the commit loop on a team of several machines. No local delivery waits for anything here.

import path from "node:path";
import { messageOf } from "../../base/errors";
import { readJson } from "../../base/files";
import { oneLine } from "../../base/text";
import type { Context, Recorder, Service, Writer } from "../../events/feature";
import type { Receipt, Request } from "../../message/request";
import { PACKAGE_DIR } from "../../team/install";
import { type Access, accessFile, CONNECTING, homeOf } from "../../team/machines";
import { Answering, askHome, sealAnswer } from "./asking";
import { MAX_ENVELOPE } from "./envelope";
import { nextEnvelope, receiptFor, takeEnvelope } from "./exchange";
import { machinesOf, standingOf } from "./machine-list";
import { NameCheck, NameTaken } from "./name-check";
import type { Link, openLink } from "./nats";
import { Presence } from "./presence";
import { type Received, receive, type Take } from "./receiving";
import { downText, whyDown } from "./refusals";
import { type Outgoing, Sealer } from "./sealing";

const LOOK_MS = 1000;
const [RETRY_MS, MAX_RETRY_MS] = [250, 5000];
const [RESEND_MS, MAX_RESEND_MS] = [2000, 300_000];

export class Relay implements Service {
  /** Or why there is none. */
  private link: Link | string = CONNECTING;
  /** What the link is opened with. */
  private address = "";
  /** Kept, as there is no team to ask while the state is being rebuilt. */
  private url = "";
  /** For each machine, when to try again after the stream turned an envelope down. */
  private readonly pauses = new Map<string, number>();
  private opening: Promise<void> | undefined;
  private retry = { at: 0, wait: RETRY_MS };
  private sending = false;
  /** A pass came while it was sending, and may have left more to send. */
  private behind = false;
  private nextLook = 0;
  private timer: NodeJS.Timeout | undefined;
  /** For each machine, its oldest unconfirmed commit, and when to see whether the relay still has it. */
  private readonly waits = new Map<string, { oldest: string; at: number; wait: number }>();
  /** Commits are made only inside a pass, where a failure is followed by recovery. */
  private readonly jobs: (() => void)[] = [];
  private readonly asked = new Map<string, Receipt | undefined>();
  private readonly presence = new Presence();
  private readonly answering: Answering;
  private readonly sealer: Sealer;
  private readonly nameCheck: NameCheck;

  constructor(private readonly writer: Writer) {
    this.answering = new Answering(writer.serve);
    this.sealer = new Sealer(writer.context);
    this.nameCheck = new NameCheck(writer.context);
  }

  tick(): void {
    const { team } = this.writer.context();
    const address = team.machine ? [team.config.relay?.url, team.config.name, team.machine].join() : "";
    if (address !== this.address && !this.opening) {
      if (typeof this.link !== "string") this.link.close();
      // Why the old address failed says nothing of the new one.
      else [this.link, this.address, this.retry.at, this.nextLook] = [CONNECTING, address, 0, 0];
    }
    while (this.jobs.length) this.jobs.shift()?.();
    if (address) this.tend();
    else this.writer.report("relay");
  }

  private tend(): void {
    const { link } = this;
    const now = performance.now();
    if (typeof link === "string" && now >= this.retry.at) this.opening ??= this.connect();
    const looks = this.presence.machinesChanged(this.writer.context()) || now >= this.nextLook;
    if (looks) this.nextLook = now + LOOK_MS;
    if (this.sending) this.behind = true;
    else if (typeof link !== "string") void this.send(link, looks);
    if (looks) this.presence.show(this.writer.context(), typeof link === "string" ? link : null);
    clearTimeout(this.timer);
    this.timer = setTimeout(
      this.writer.lookAgain,
      typeof link === "string" && this.retry.at < Infinity ? RETRY_MS : LOOK_MS,
    );
  }

  askHome(from: string, request: Request): Receipt | undefined {
    const key = `${from} ${request.id}`;
    const receipt = this.asked.get(key);
    if (receipt) this.asked.delete(key);
    if (receipt || this.asked.has(key)) return receipt;
    this.asked.set(key, undefined);
    const ask = async (): Promise<Receipt> => {
      // A writer that has only just started begins to connect at the end of this pass.
      await Promise.resolve();
      await this.opening;
      const { context } = this.writer;
      const outdated = this.presence.isOutdated(homeOf(context().team));
      const link = outdated ? "it runs an older aipass-mail, and must be upgraded" : this.link;
      const receive = (bytes: Buffer): Promise<Received | string> => this.receive(bytes, (_, __, envelope) => envelope);
      return askHome({ context, link, sealer: this.sealer, receive }, from, request);
    };
    void ask()
      .catch((error): Receipt => ({ ok: false, code: "failed", message: messageOf(error) }))
      .then((answer) => {
        this.asked.set(key, answer);
        // Its client may have stopped waiting.
        setTimeout(() => this.asked.delete(key), 60_000);
        this.writer.readOutbox(from);
      });
    return undefined;
  }

  private inPass<T>(work: (context: Context, record: Recorder) => T): Promise<T> {
    this.writer.lookAgain();
    return new Promise((resolve, reject) => {
      this.jobs.push(() => {
        try {
          resolve(this.writer.transact(work));
        } catch (error) {
          reject(error);
          throw error;
        }
      });
    });
  }

  private receive<T>(bytes: Buffer | undefined, take: Take<T>): Promise<T> {
    return receive(this.sealer, (work) => this.inPass(work), bytes, take);
  }

  private async sealed(outgoing: Outgoing | undefined): Promise<{ to: string; bytes: Buffer } | undefined> {
    return outgoing && { to: outgoing.to.name, bytes: await this.sealer.seal(outgoing) };
  }

  /** A beat that proves nothing is dropped unrecorded. */
  private hear(bytes: Buffer): Promise<Outgoing | undefined> {
    return this.receive(bytes, (context, _, envelope) => {
      if (typeof envelope === "string") return undefined;
      // It may take now what it had to drop before, as after an upgrade.
      if (this.presence.hear(context, envelope)) this.waits.delete(envelope.peer.name);
      return envelope.lacks && receiptFor(context, envelope);
    });
  }

  private changed(link: Link | string, problem?: string): void {
    this.link = link;
    this.nextLook = 0;
    this.presence.greet();
    this.writer.report("relay", problem);
    this.writer.lookAgain();
  }

  private async connect(): Promise<void> {
    const lost = (error: unknown): void => {
      const { wait } = this.retry;
      this.retry = { at: performance.now() + wait, wait: Math.min(2 * wait, MAX_RETRY_MS) };
      const why = whyDown(error);
      // For good, or a copy would take the mail whenever the original slept or restarted.
      if (error instanceof NameTaken) this.retry.at = Infinity;
      const problem = `The relay at ${this.url} ${downText(why)}. Mail for other machines waits here.`;
      this.changed(why, error instanceof NameTaken ? error.problem : problem);
    };
    try {
      const { team } = this.writer.context();
      this.url = team.config.relay?.url ?? "";
      const nats: { openLink: typeof openLink } = await require(path.join(PACKAGE_DIR, "dist", "relay.js"));
      this.sealer.loadKey();
      this.nameCheck.connecting();
      const link: Link = await nats.openLink({
        url: this.url,
        access: readJson<Access>(accessFile(team.paths)) ?? {},
        team: team.config.name,
        machine: team.machine ?? "",
        maxBytes: MAX_ENVELOPE,
        nameCheck: this.nameCheck,
        onEnvelope: async (from, bytes) =>
          this.sealed(await this.receive(bytes, (context, record, it) => takeEnvelope(context, record, from, it))),
        onBeat: async (bytes) => this.sealed(await this.hear(bytes)),
        onRequest: async (bytes) => {
          const answer = await this.receive(bytes, (context, record, it) => this.answering.answer(context, record, it));
          return answer && sealAnswer(this.sealer, answer, link.room);
        },
      });
      const began = performance.now();
      link.ended.catch((error) => {
        link.close();
        if (performance.now() - began > MAX_RETRY_MS) this.retry.wait = RETRY_MS;
        lost(error);
      });
      this.changed(link);
    } catch (error) {
      lost(error);
    }
    this.opening = undefined;
  }

  private async send(link: Link, looks: boolean): Promise<void> {
    this.sending = true;
    try {
      // After this pass's receipts.
      await Promise.resolve();
      if (standingOf(this.writer.context()) !== "approved") return;
      const beat = looks ? this.presence.beat(this.writer.context()) : undefined;
      for (const peer of machinesOf(this.writer.context())) {
        if (peer.name === this.writer.context().team.machine) continue;
        if (beat && !peer.revoked) {
          const bytes = await this.sealFor({ to: peer, purpose: "beat", body: beat });
          if (bytes) link.beat(peer.name, bytes);
        }
        if (looks && !peer.revoked) await this.resendIfLost(link, peer.name);
        if (performance.now() >= (this.pauses.get(peer.name) ?? 0)) await this.sendCommits(link, peer.name);
      }
    } catch (error) {
      link.fail(error);
    } finally {
      if (this.behind) this.writer.lookAgain();
      [this.sending, this.behind] = [false, false];
    }
  }

  /** None if it can't be sealed, as to a mistyped key. That must not stop the mail for other machines. */
  private async sealFor(outgoing: Outgoing): Promise<Buffer | undefined> {
    const { name } = outgoing.to;
    const sealed = await this.sealer.seal(outgoing).catch(messageOf);
    const problem = `Nothing can be sealed to ${name}, so its mail waits here. Approve it again if its key was mistyped`;
    this.writer.report(`relay seal ${name}`, typeof sealed === "string" ? `${problem}: ${oneLine(sealed)}` : undefined);
    if (typeof sealed !== "string") return sealed;
    this.pauses.set(name, performance.now() + MAX_RETRY_MS);
    return undefined;
  }

  private async sendCommits(link: Link, machine: string): Promise<void> {
    const context = this.writer.context();
    // Looked up now, since it may have been revoked while the last envelope was on its way.
    const peer = machinesOf(context).find(({ name }) => name === machine);
    const next = peer && nextEnvelope(context, peer);
    const bytes = next && (await this.sealFor(next));
    const refusal = bytes && (await link.publish(machine, bytes));
    const problem = refusal && `The relay takes no more for ${machine}, so that waits here: ${refusal}`;
    this.writer.report(`relay ${machine}`, problem);
    if (refusal) this.pauses.set(machine, performance.now() + MAX_RETRY_MS);
    if (!next || !bytes || refusal) return;
    // Not in the audit: after a rebuild, whatever is unconfirmed is sent again.
    const sql = "UPDATE crossings SET relayed = 1 WHERE machine = ? AND oid IN (SELECT value FROM json_each(?))";
    this.writer.context().db.run(sql, machine, JSON.stringify(next.commits));
    this.writer.lookAgain();
  }

  /** The relay holds neither the commits nor a receipt for them: the stream was lost, or one of them was dropped. */
  private async resendIfLost(link: Link, machine: string): Promise<void> {
    const sql = "SELECT oid FROM crossings WHERE machine = ? AND relayed = 1 AND result IS NULL ORDER BY seq LIMIT 1";
    const oldestNow = (): string | undefined => this.writer.context().db.get<{ oid: string }>(sql, machine)?.oid;
    const [oldest, known, now] = [oldestNow(), this.waits.get(machine), performance.now()];
    if (!oldest) return;
    if (oldest !== known?.oldest) return void this.waits.set(machine, { oldest, at: now + RESEND_MS, wait: RESEND_MS });
    if (now < known.at) return;
    known.at = now + RESEND_MS;
    if ((await link.carries(machine)) || oldestNow() !== oldest) return;
    known.wait = Math.min(2 * known.wait, MAX_RESEND_MS);
    known.at = now + known.wait;
    this.writer.context().db.run("UPDATE crossings SET relayed = 0 WHERE machine = ? AND result IS NULL", machine);
  }
}
