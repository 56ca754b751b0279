// The commit loop: pick up, decide, commit, update the views, write receipts, remove the requests.
// Each pass is synchronous, so requests that arrive during one share the next one's pack.

import { refFolder } from "../audit/ref";
import { isDamage, isDiskError, messageOf } from "../base/errors";
import { syncPath } from "../base/files";
import type { Service, Writer } from "../events/feature";
import { diskTrouble, STUCK } from "../team/heartbeat";
import { hasMaildir, makeMaildir } from "../team/layout";
import { teamPaths } from "../team/paths";
import { members, type Team } from "../team/team";
import { startReadingServices, startServices } from "./features";
import { handle, serveRelayed } from "./handle";
import type { HeartbeatFile } from "./heartbeat";
import type { Ledger } from "./ledger";
import { Outboxes } from "./outboxes";
import { TeamFollower } from "./team-follower";

const RETRY_MS = 1000;

export class Loop {
  /** When the last file was taken. */
  lastBusy = 0;
  private readonly root: string;
  private readonly ledger: Ledger;
  private readonly heartbeat: HeartbeatFile;
  private readonly mayRun: () => boolean;
  private readonly follower: TeamFollower;
  private readonly services: Service[];
  private readonly outboxes: Outboxes;
  private team: Team | undefined;
  private scheduled = false;
  private recovered = false;
  private everything = true;

  constructor(root: string, ledger: Ledger, heartbeat: HeartbeatFile, mayRun: () => boolean, isCopy: boolean) {
    this.root = root;
    this.ledger = ledger;
    this.heartbeat = heartbeat;
    this.mayRun = mayRun;
    this.follower = new TeamFollower(root, ledger);
    this.outboxes = new Outboxes(heartbeat, () => this.schedule());
    const writer: Writer = {
      transact: (work) => ledger.transact((record, now) => work(ledger.context(now), record)),
      context: () => ledger.context(new Date()),
      commit: (decide) => ledger.transact((record, now) => void record(decide(ledger.context(now)))),
      report: (topic, problem) => heartbeat.report(topic, problem),
      justWrote: (file) => ledger.views.fresh.delete(file),
      lookAgain: () => this.schedule(),
      readOutbox: (member) => this.outboxes.look(member),
      serve: serveRelayed,
    };
    this.services = isCopy ? startReadingServices(writer) : startServices(writer);
  }

  /** Throws if the team can't be served at all. */
  start(): void {
    try {
      this.pass();
    } catch (error) {
      if (!isDamage(error)) throw error;
      this.ledger.forgetState();
      this.pass();
    }
  }

  /** Whether the state and the views match the audit. */
  get sound(): boolean {
    return this.recovered;
  }

  get size(): number {
    return this.team?.agents.size ?? 0;
  }

  rescan(): void {
    this.everything = true;
    this.schedule();
  }

  private schedule(delay = 0): void {
    if (this.scheduled) return;
    this.scheduled = true;
    const run = (): void => {
      this.scheduled = false;
      if (!this.mayRun()) return;
      try {
        this.pass();
        this.heartbeat.report("commit");
      } catch (error) {
        const disk = isDiskError(error) && diskTrouble(teamPaths(this.root));
        this.heartbeat.report("commit", `${STUCK} ${disk || messageOf(error)}`);
        if (isDamage(error)) this.ledger.forgetState();
        this.recovered = false;
        this.everything = true;
        this.schedule(RETRY_MS);
      }
    };
    if (delay) setTimeout(run, delay);
    else setImmediate(run);
  }

  private pass(): void {
    this.ledger.views.fresh.clear();
    const team = this.prepare();
    this.ledger.noteClock();
    const batches = this.outboxes.collectBatch(team);
    try {
      const items = batches.flatMap((batch) => batch.items);
      // A request can be younger than the look at team.json above, and count on an edit since.
      if (items.length) this.follower.current();
      const outcomes = this.ledger.transact((record, now) =>
        items.flatMap((item) => handle(this.ledger.context(now), item, record, this.services) ?? []),
      );
      const after = this.follower.current();
      try {
        for (const service of this.services) service.tick();
      } finally {
        for (const outcome of outcomes) this.outboxes.settle(after, outcome);
      }
      if (items.length) this.lastBusy = Date.now();
      if (after !== team) this.rescan();
    } finally {
      for (const batch of batches) batch.dir?.close();
      this.heartbeat.touch();
    }
  }

  private prepare(): Team {
    const paths = teamPaths(this.root);
    const known = this.everything ? this.ledger.team : undefined;
    const lost = known ? members(known).filter((member) => !hasMaildir(paths, member)) : [];
    if (!this.recovered || lost.length) {
      if (lost.length) this.heartbeat.setReady(false);
      // The last pass may have ended between moving the branch and flushing it, and its requests get receipts now.
      syncPath(refFolder(paths.git));
      this.ledger.views.mendMaildirs();
      this.ledger.recover(lost.length > 0, () => this.heartbeat.touch());
      for (const member of lost) makeMaildir(paths, member);
      this.recovered = true;
    }
    const team = this.follower.current();
    if (this.everything || team !== this.team) {
      this.follower.noteIdentities(team);
      this.outboxes.rescan(team, team !== this.team);
      const failure = this.ledger.showAgain();
      this.heartbeat.report(
        "views",
        failure && `A file is in the audit but can't be written, so is not shown: ${failure}`,
      );
    }
    this.team = team;
    this.everything = false;
    this.heartbeat.setReady(true);
    return team;
  }
}
