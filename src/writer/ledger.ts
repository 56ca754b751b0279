import { Audit } from "../audit/audit";
import { isKeyEvent, type KeyState, signerFor } from "../audit/key-state";
import { fail, isDiskError, messageOf } from "../base/errors";
import { clockEvent, clockWas } from "../events/clock";
import { type Committed, commitMessage, type Draft, type Event, eventOf } from "../events/event";
import type { Context, Recorder, ViewFile } from "../events/feature";
import { keyStateOf, teamKeys } from "../events/keys";
import { configEvent, configText } from "../events/membership";
import { SYSTEM } from "../team/names";
import { type TeamPaths, teamPaths } from "../team/paths";
import { recordedTeam, type Team } from "../team/team";
import { applyEvent, FEATURES, kindOf, TABLES } from "./features";
import { History } from "./history";
import { Keyring } from "./keyring";
import { State } from "./state";
import { Views } from "./views";
import { worldOf } from "./world";

/** Keeps the audit, the state and the view files in step. The audit is the truth. */
export class Ledger {
  state: State;
  readonly history: History;
  readonly views: Views;
  private readonly root: string;
  private readonly paths: TeamPaths;
  /** Events whose view files could not be written, and why. They stop nothing else. */
  private readonly unshown = new Map<Committed, string>();
  /** The commits at which a change of the clock was found. */
  private readonly movedTimes = new Set<string>();
  private readonly audit: Audit;
  private readonly fence: () => void;
  private keyring: Keyring | undefined;
  private trusted: KeyState | undefined;
  private latest: Context | undefined;
  /** When the clock was last read, if the state has taken in every change of it until then. */
  private looked: string | undefined;
  private teamIsKnown = false;
  private cached: { text: string; team: Team } | undefined;

  /** `fence` throws unless this process is still the one writer. */
  constructor(root: string, fence: () => void) {
    this.root = root;
    this.fence = fence;
    this.paths = teamPaths(root);
    this.audit = new Audit(this.paths.git);
    this.history = new History(this.paths, this.audit, fence);
    this.views = new Views(this.paths, this.audit);
    this.state = State.open(this.paths.state, TABLES);
  }

  /** The team in force; none before the first commit. */
  get team(): Team | undefined {
    if (this.teamIsKnown) return this.cached?.team;
    const text = configText(this.state);
    if (text !== this.cached?.text)
      this.cached = text ? { text, team: recordedTeam(this.root, JSON.parse(text)) } : undefined;
    this.teamIsKnown = true;
    return this.cached?.team;
  }

  /** Whose keys count now. It is a new object after each change, and after each recovery. */
  get keyState(): KeyState {
    this.trusted ??= keyStateOf(this.state);
    return this.trusted;
  }

  /** What rules decide from. */
  context(now: Date): Context {
    const team = this.team ?? fail("The audit holds no team.");
    if (this.latest?.now !== now || this.latest.team !== team) {
      const world = worldOf(team, () => ({ keys: this.keysFor(team.config.name), keyState: this.keyState }));
      const commit = (id: string): Buffer => this.audit.readObject(id, "commit");
      this.latest = { db: this.state, team, now, world, blob: (id) => this.audit.blob(id), commit };
    }
    return this.latest;
  }

  /** Signs from now on under this team name. */
  keysFor(name: string): Keyring {
    if (this.keyring?.team !== name) this.keyring = new Keyring(this.paths.keys, name);
    return this.keyring;
  }

  /** The state has changed in some way other than by applying an event. */
  private forgetCaches(): void {
    this.trusted = undefined;
    this.looked = undefined;
    this.teamIsKnown = false;
  }

  forgetState(): void {
    this.forgetCaches();
    this.state.close();
    this.state = State.empty(this.paths.state, TABLES);
  }

  /** Brings the state, then the view files, up to the audit. `alive` is called often, as this can take long. */
  recover(allViews: boolean, alive: () => void): void {
    if (allViews) this.state.setStamp("synced", null);
    this.unshown.clear();
    this.forgetCaches();
    const pastKeys = teamKeys(this.state).map(({ publicKey }) => publicKey);
    const check = this.history.inspect(this.state.stamp("applied"), pastKeys, alive);
    let missed = this.audit.commitsAfter(this.state.stamp("applied"));
    if (!missed) {
      this.forgetState();
      missed = this.audit.commitsAfter(null) ?? [];
    }
    this.state.transact(() => {
      for (const commit of missed) {
        if (!check.admits(commit, this.keyState)) break;
        this.apply(eventOf(commit.id, commit.message));
        this.state.setStamp("applied", commit.id);
        alive();
      }
      check.close(this.state.stamp("applied"), this.keyState);
    });
    for (const { id, message } of this.audit.commitsAfter(this.state.stamp("synced")) ?? []) {
      this.show(eventOf(id, message), true);
      alive();
    }
  }

  /**
   * Runs `work`, which records events, and commits them all or none. Each is applied as it is recorded, so a later
   * decision sees an earlier one. After a throw, call `recover` before going on.
   */
  transact<T>(work: (record: Recorder, now: Date) => T): T {
    const now = new Date();
    const events: Committed[] = [];
    const recordOne = (draft: Draft, request: Event["request"]): Committed[] => {
      const event = this.stage(draft, now, request);
      events.push(event);
      const recorded = [event];
      for (const { react } of this.team ? FEATURES : []) {
        for (const next of react?.(this.context(now), event) ?? []) recorded.push(...recordOne(next, request));
      }
      return recorded;
    };
    const record: Recorder = (drafts, request) => drafts.flatMap((draft) => recordOne(draft, request));
    try {
      const result = this.state.transact(() => {
        const value = work(record, now);
        if (events.length) {
          this.state.setStamp("applied", this.audit.head);
          this.audit.flush(this.fence); // The commit point.
          this.history.witness(this.keyState);
        }
        return value;
      });
      for (const event of events) this.show(event, false);
      return result;
    } catch (error) {
      this.forgetCaches();
      throw error;
    } finally {
      this.audit.discard();
    }
  }

  /** Commits a change of the clock, so that whatever waits for a time goes on without another event. */
  noteClock(): void {
    this.transact((record, now) => {
      const was = clockWas(this.state, this.looked, now.toISOString());
      if (was) record([clockEvent.draft(SYSTEM, { was })]);
      this.looked = now.toISOString();
    });
  }

  private stage(draft: Draft, now: Date, request: Event["request"]): Committed {
    const { type, actor, data, trailers, files = [] } = draft;
    const event: Event = { v: 1, type, at: now.toISOString(), actor, request, data };
    for (const { stamp } of this.team ? FEATURES : []) Object.assign(event, stamp?.(this.context(now), draft));
    const keys = this.keyring ?? this.keysFor(this.team?.config.name ?? "");
    const message = commitMessage(event, kindOf({ ...event, commit: "" }).describe(data, actor), trailers);
    const [author, committer] = [keys.address(actor), keys.address(SYSTEM)];
    const signer = keys.signer(signerFor(this.keyState, event), this.keyState);
    const commit = this.audit.stage({ author, committer, time: now, message, files, signer });
    // Applied from its stored form, so that a replay can't differ.
    const committed = eventOf(commit, message);
    this.apply(committed);
    this.looked = event.at;
    return committed;
  }

  private apply(event: Committed): void {
    if (applyEvent(this.state, event)) this.movedTimes.add(event.commit);
    if (isKeyEvent(event)) this.trusted = undefined;
    if (event.type === configEvent.type) this.teamIsKnown = false;
  }

  private show(event: Committed, distrust: boolean): void {
    const put = (view: ViewFile): string | undefined => {
      try {
        this.views.put(view, distrust);
        return undefined;
      } catch (error) {
        // A full disk is everyone's trouble.
        if (isDiskError(error)) throw error;
        return messageOf(error);
      }
    };
    const views = kindOf(event).views?.(this.state, this.root, event) ?? [];
    if (event.type === clockEvent.type || this.movedTimes.has(event.commit))
      views.push(...FEATURES.flatMap(({ timeViews }) => timeViews?.(this.state, this.root) ?? []));
    for (const view of views) {
      if (!put(view)) continue;
      if (!this.unshown.size) this.views.mendMaildirs();
      const failure = put(view);
      if (failure) this.unshown.set(event, failure);
    }
  }

  /** Tries again to write the view files that failed, as far as the next failure, which it returns. */
  showAgain(): string | undefined {
    for (const event of [...this.unshown.keys()]) {
      this.unshown.delete(event);
      this.show(event, true);
      if (this.unshown.has(event)) return this.unshown.get(event);
    }
    return undefined;
  }

  /** Flushes view files for about `ms`; once all are on disk, recovery need not look at them again. */
  checkpoint(ms: number): void {
    if (this.views.sync(ms) && !this.unshown.size && this.state.stamp("synced") !== this.audit.head) {
      this.state.setStamp("synced", this.audit.head);
    }
  }

  close(): void {
    this.state.close();
    this.audit.close();
  }
}
