// Acts on pending wakes. It runs after each pass of the commit loop, and keeps nothing that a restart would miss.

import { spawn } from "node:child_process";
import type { Desk } from "../events/feature";
import { heldMessages } from "../mail/holding";
import { runtimeOf } from "../runtimes";
import type { Seat } from "../runtimes/runtime";
import { type Bell, type Board, bellFile, boardFile } from "../team/bell";
import { writeMakingDirs } from "../team/files";
import { requireSetUp } from "../team/install";
import { SYSTEM } from "../team/names";
import type { Team } from "../team/team";
import { judgeFor, wakeDrafts } from "./deciding";
import { endDrafts } from "./ending";
import { ringEvent, runEvent } from "./events";
import { clearRun } from "./run-files";
import { planRun } from "./starting";
import { PENDING, selectRuns, selectWakes, switchValue, type Wake } from "./store";
import { Supervisor } from "./supervisor";

/** A run starts once dispatches have paused this long, so that a burst makes one wake; at the latest, after the second. */
const QUIET_MS = 500;
const BURST_MS = 3000;
const POLL_MS = 250;
/** A ring may be lost, as when a session is only just starting. */
const RING_AGAIN_MS = 3000;

export class Waker {
  private readonly desk: Desk;
  private readonly supervisor: Supervisor;
  private readonly written = new Map<string, { text: string; at: number }>();
  private team: Team | undefined;
  private ringing: string[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(desk: Desk) {
    this.desk = desk;
    this.supervisor = new Supervisor(desk.lookAgain);
  }

  tick(): void {
    const { db, team, now } = this.desk.context();
    this.tendRuns();
    const board: Board = {
      paused: Boolean(switchValue(db, "paused")),
      limited: {},
      runs: {},
      pending: {},
      held: heldMessages(db).length,
    };
    const bells = new Map<string, Bell>();
    let busy = false;
    for (const { agent } of db.all<{ agent: string }>(
      `SELECT agent FROM wakes WHERE ${PENDING} GROUP BY agent ORDER BY min(rowid)`,
    )) {
      const { bell, reason, soon } = this.serve(agent);
      bells.set(agent, bell);
      if (bell.pending.length) board.pending[agent] = { count: bell.pending.length, reason };
      busy ||= soon;
    }
    if (bells.size) this.tendRuns();
    for (const { agent, id } of selectRuns(db, "ended IS NULL")) board.runs[agent] = id;
    const limits = db.all<{ name: string; value: string }>(
      "SELECT * FROM switches WHERE name LIKE 'limited %' AND value > ?",
      now.toISOString(),
    );
    for (const { name, value } of limits) board.limited[name.slice("limited ".length)] = value;

    // Every agent needs a bell that its session can watch; after that, only those that change are written.
    const due = team === this.team ? new Set([...this.ringing, ...bells.keys()]) : team.agents.keys();
    for (const name of due) {
      const bell = bells.get(name) ?? { pending: [], ring: [] };
      this.put(bellFile(team.paths, name), bell, bell.ring.length > 0 && !board.runs[name]);
    }
    this.team = team;
    this.ringing = [...bells.keys()];
    this.put(boardFile(team.paths), board, false);
    clearTimeout(this.timer);
    if (busy || Object.keys(board.runs).length) this.timer = setTimeout(this.desk.lookAgain, POLL_MS);
  }

  private put(file: string, value: Bell | Board, repeat: boolean): void {
    const text = JSON.stringify(value);
    const last = this.written.get(file);
    if (last?.text === text && !(repeat && performance.now() - last.at > RING_AGAIN_MS)) return;
    // Staged outside the folder, which is watched.
    writeMakingDirs(file, text, { tempDir: this.desk.context().team.paths.run });
    this.written.set(file, { text, at: performance.now() });
  }

  private seatOf(name: string): Seat | undefined {
    const { team } = this.desk.context();
    const agent = team.agents.get(name);
    return agent && { team, agent, install: requireSetUp(team.paths) };
  }

  private tendRuns(): void {
    const context = this.desk.context();
    for (const run of selectRuns(context.db, "ended IS NULL")) {
      const exit = this.supervisor.tend(context, this.seatOf(run.agent), run);
      if (!exit) continue;
      this.desk.commit((latest) => endDrafts(latest, run, exit));
      clearRun(context.team.paths, run.id);
    }
  }

  /** Drops, rings or starts for one agent's pending wakes. `soon`: it is waiting only for a burst to end. */
  private serve(agent: string): { bell: Bell; reason: string; soon: boolean } {
    const context = this.desk.context();
    const pending = (): Wake[] => selectWakes(context.db, `${PENDING} AND agent = ?`, agent);
    const judge = judgeFor(context, agent);
    const judged = pending().map((wake) => ({ wake, verdict: judge(wake) }));
    const doing = (action: string): Wake[] =>
      judged.flatMap(({ wake, verdict }) => (verdict.action === action ? wake : []));
    const ids = (wakes: Wake[]): string[] => wakes.map(({ message }) => message);
    for (const { wake, verdict } of judged) {
      if (verdict.outcome === "skipped" || verdict.outcome === "refused")
        this.desk.commit((latest) => wakeDrafts(latest, wake, verdict));
    }

    const seat = this.seatOf(agent);
    const [ringing, starting] = [doing("ring"), doing("start")];
    if (seat && ringing.length) {
      this.desk.commit(() => [ringEvent.draft(SYSTEM, { agent, messages: ids(ringing) })]);
      this.ringByCommand(seat);
    }
    const ages = starting.map(({ at }) => Math.abs(context.now.getTime() - Date.parse(at)));
    const settled = ages.every((age) => age > QUIET_MS) || ages.some((age) => age > BURST_MS);
    if (seat && starting.length && settled)
      this.desk.commit((latest) => [runEvent.draft(SYSTEM, planRun(latest, seat, starting))]);
    const bell = { pending: ids(pending()), ring: ids([...ringing, ...doing("tell")]) };
    return { bell, reason: judged.at(-1)?.verdict.reason ?? "", soon: !settled };
  }

  /** For a runtime whose hooks can't watch the bell. */
  private ringByCommand(seat: Seat): void {
    const session = this.desk
      .context()
      .world.sessions(seat.agent.name)
      .find(({ run, activity }) => !run && activity === "idle");
    const launch = session && runtimeOf(seat.agent)?.ring?.(seat, session);
    if (!launch) return;
    const options = {
      cwd: seat.agent.dir,
      env: { ...process.env, ...launch.env },
      stdio: "ignore",
      timeout: 30_000,
    } as const;
    // If it fails, the wake stays pending, `status` shows it, and the session's end starts a run.
    spawn(launch.program, launch.args, options).on("error", () => {});
  }
}
