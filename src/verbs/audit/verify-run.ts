// The entry of dist/verify.js. It takes no lock, and the writer may commit all the while.

import { parseCommit } from "../../audit/commit";
import { foundIn, type ReadObject } from "../../audit/history";
import { readWitnesses, type Witness } from "../../audit/history-witness";
import { type Doubt, type KeyState, noKeys } from "../../audit/key-state";
import { ObjectReader } from "../../audit/object-reader";
import { readRef } from "../../audit/ref";
import { messageOf } from "../../base/errors";
import { lstatIfExists } from "../../base/files";
import { sleep } from "../../base/process";
import { eventOf } from "../../events/event";
import type { LandData } from "../../features/landing/store";
import type { MailData } from "../../features/mail/store";
import { liveHeartbeat } from "../../team/heartbeat";
import { requireSetUp } from "../../team/install";
import { heldTeamKeys } from "../../team/keys";
import type { TeamPaths } from "../../team/paths";
import type { Problem, Verdict, VerifyOptions } from "./verify";
import { Chain } from "./verify-chain";
import { readCheckpoint, writeCheckpoint } from "./verify-checkpoint";
import { readLanded } from "./verify-landed";
import { Maildirs } from "./verify-maildirs";
import { FileTable } from "./verify-table";

const MAX_PROBLEMS = 1000;
/** Far more than a writer delivers during one scan. */
const MAX_SUSPECTS = 200_000;
/** A file is delivered, read and closed, so a true one can't be caught on the move more often than this. */
const ROUNDS = 4;
/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 50;
const ACCEPT = "run `aipass keys accept`";
const RESTORE = `Restore the audit from a mirror or a backup, or ${ACCEPT}.`;

const DOUBTS: Record<Doubt["kind"], string> = {
  "team-key": `The team key changed here, and the old one did not vouch for it. If .aipass/keys was lost, ${ACCEPT}.`,
  lost: `The writer found here that commits were gone, and went on without them. ${RESTORE}`,
};

function rewritten(commit: string, witness: string, wayOut: string): Problem {
  const message = `History was rewritten or rolled back: ${witness} this commit, which is no longer on the branch. ${wayOut}`;
  return { kind: "history", commit, message };
}

/** Resolves once a writer that is at work has finished its present pass, and so has shown what it committed. */
async function writerCatchesUp(paths: TeamPaths): Promise<void> {
  const beat = (): number | undefined => lstatIfExists(paths.heartbeat)?.mtimeMs;
  const first = beat();
  for (let live = liveHeartbeat(paths); live && (!live.ready || beat() === first); live = liveHeartbeat(paths)) {
    await sleep(20);
  }
}

/** A chain can vouch for itself, acceptance and all. So it must end at the key that this machine holds. */
function endsAtOurKey(paths: TeamPaths, { teamKey }: KeyState, witnesses: Witness[]): boolean {
  const held = heldTeamKeys(paths.keys);
  const ours = held.length ? held : [...witnesses, ...readWitnesses(paths)].map((witness) => witness.teamKey);
  return !ours.length || ours.includes(teamKey);
}

async function check(
  paths: TeamPaths,
  read: ReadObject,
  { full, onProgress }: VerifyOptions,
  verdict: Verdict,
  report: (problem: Problem) => void,
): Promise<void> {
  const time = Date.now();
  // The witnesses first: they only ever name a commit that is already on the branch.
  const checkpoint = readCheckpoint(paths);
  const judgeLanded = readLanded(paths);
  const witnesses = readWitnesses(paths);
  const head = readRef(paths.git);
  verdict.head = head;
  const found = foundIn(
    read,
    head,
    [...witnesses, ...(checkpoint ? [checkpoint] : [])].map((it) => it.head),
  );
  const start = !full && checkpoint && !checkpoint.doubted && found.includes(checkpoint.head) ? checkpoint : undefined;

  const mailOf = (id: string): MailData => eventOf(id, parseCommit(read(id, "commit")).message).data as MailData;
  const table = start?.table ?? new FileTable();
  const maildirs = new Maildirs(paths.mail, table, (start?.time ?? 0) - CLOCK_SLACK_MS, mailOf);
  const keyState = start?.keyState ?? noKeys();
  const landed = start?.landed ?? [];
  const chain = new Chain(read, start?.head ?? null, keyState, {
    onProgress,
    onEvent(event) {
      if (event.type === "land") landed.push((event.data as LandData).commit);
      maildirs.follow(event);
    },
    onProblem: report,
  });
  let moved = false;
  const advance = (): void => {
    moved ||= !chain.advance(readRef(paths.git));
  };
  advance();

  let suspects: string[] = [];
  let done = 0;
  for (const file of maildirs.files()) {
    if (maildirs.problemAt(file) && suspects.length < MAX_SUSPECTS) suspects.push(file);
    onProgress?.({ step: "files", done: ++done, total: Math.max(done, table.count) });
  }
  let ourKey = endsAtOurKey(paths, keyState, witnesses);
  for (let round = 0; round < ROUNDS && (suspects.length || !ourKey); round++) {
    advance();
    await writerCatchesUp(paths);
    suspects = suspects.filter((file) => maildirs.problemAt(file));
    ourKey = endsAtOurKey(paths, keyState, witnesses);
    if (readRef(paths.git) === chain.head) break;
  }

  const open = keyState.doubts.filter(({ accepted }) => !accepted);
  for (const { kind, commit } of open)
    report({ kind: kind === "lost" ? "history" : kind, commit, message: DOUBTS[kind] });
  const repair = "Run `aipass repair` to put it back.";
  const absent = witnesses.find((witness) => !found.includes(witness.head));
  const answered =
    open.some(({ kind }) => kind === "lost") || Date.parse(keyState.acceptedAt ?? "") > (checkpoint?.time ?? 0);
  if (absent) report(rewritten(absent.head, "the writer made", repair));
  else if (moved) report(rewritten(chain.head ?? "", "this run checked", repair));
  else if (checkpoint && !found.includes(checkpoint.head) && !answered) {
    report(rewritten(checkpoint.head, "an earlier run checked", RESTORE));
  }
  if (!ourKey && chain.head) {
    const message = "History ends under a team key that is not this machine's. Run `aipass repair`, then verify again.";
    report({ kind: "team-key", commit: chain.head, message });
  }
  for (const file of suspects) {
    const problem = maildirs.problemAt(file);
    if (problem) report(problem);
  }

  judgeLanded(landed).forEach(report);

  verdict.head = chain.head;
  verdict.checked = { commits: chain.checked, files: maildirs.hashed };
  if (verdict.ok && chain.head) writeCheckpoint(paths, { head: chain.head, time, keyState, table, landed });
}

export async function runVerify(paths: TeamPaths, options: VerifyOptions): Promise<Verdict> {
  requireSetUp(paths);
  const verdict: Verdict = { ok: true, problems: [], head: null, checked: { commits: 0, files: 0 } };
  const report = (problem: Problem): void => {
    const { problems } = verdict;
    verdict.ok = false;
    if (problems.length < MAX_PROBLEMS) problems.push(problem);
    else if (problems.length === MAX_PROBLEMS) {
      problems.push({ kind: "more", path: paths.home, message: "There are more. Mend these, then verify again." });
    }
  };
  const reader = new ObjectReader(paths.git);
  const read: ReadObject = (id, type) => {
    const object = reader.read(id);
    if (object.type !== type) throw new Error(`Object ${id} is a ${object.type}, not a ${type}. Run \`git fsck\`.`);
    return object.bytes;
  };
  try {
    await check(paths, read, options, verdict, report);
  } catch (error) {
    report({ kind: "object", path: paths.git, message: messageOf(error) });
  } finally {
    reader.close();
  }
  const checkpoint = options.full && !verdict.ok ? readCheckpoint(paths) : undefined;
  if (checkpoint) writeCheckpoint(paths, { ...checkpoint, table: new FileTable(), doubted: true });
  return verdict;
}
