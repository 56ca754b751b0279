// Anyone who can write the audit can move its branch. The writer trusts what it witnessed, and after that only what
// its keys have signed.

import type { Audit } from "../audit/audit";
import { splitSigned } from "../audit/commit";
import { ancestry, foundIn, type ReadObject } from "../audit/history";
import { readWitnesses, writeWitnesses } from "../audit/history-witness";
import { type KeyState, signatureFlaw, unvouchedKey } from "../audit/key-state";
import { keptAside } from "../audit/ref";
import { fail } from "../base/errors";
import { errorCode } from "../base/files";
import { gitSignedBy } from "../base/openssh";
import { eventIn } from "../events/event";
import type { Context, Recorder } from "../events/feature";
import { lostEvent, setAsideEvent } from "../events/keys";
import { eventsOfRequest } from "../events/log";
import { noticeDraft } from "../features/mail/events";
import { heldTeamKeys } from "../team/keys";
import { OPERATOR, SYSTEM } from "../team/names";
import type { TeamPaths } from "../team/paths";

/** Stands between the audit and one replay. */
export interface ReplayCheck {
  /** Asked of each commit in turn, with the trust before it. */
  admits(commit: { id: string; message: string }, keyState: KeyState): boolean;
  /** Sets aside whatever follows the last commit that was applied. */
  close(applied: string | null, keyState: KeyState): void;
}

export class History {
  /** A witnessed commit that is gone, until that is recorded. */
  private lost: string | undefined;

  constructor(
    private readonly paths: TeamPaths,
    private readonly audit: Audit,
    private readonly fence: () => void,
  ) {}

  witness({ teamKey }: KeyState): void {
    const { head } = this.audit;
    if (head) writeWitnesses(this.paths, { head, teamKey });
  }

  /** Puts a moved branch back. `applied` and `pastKeys` are from the state, which is a witness too. */
  inspect(applied: string | null, pastKeys: string[], alive: () => void): ReplayCheck {
    const read: ReadObject = (id, type) => {
      alive();
      return this.audit.readObject(id, type);
    };
    const witnesses = readWitnesses(this.paths);
    const heads = [...new Set([...(applied ? [applied] : []), ...witnesses.map(({ head }) => head)])];
    const found = this.putBack(read, heads);
    const own = new Set([...heldTeamKeys(this.paths.keys), ...pastKeys]);
    const resumes = found.includes(applied ?? "");
    // The oldest, so that forging one witness gains nothing; and our signature on it covers all that came before.
    const oldest = found.at(-1);
    const base = oldest && (resumes || own.has(authorityOf(read(oldest, "commit")))) ? oldest : undefined;
    let checking = !base || resumes;
    let ours = Boolean(base) || !heads.length || !own.size || this.audit.head === null;

    return {
      admits: (commit, keyState) => {
        if (!checking) {
          checking = commit.id === base;
          return true;
        }
        const event = eventIn(commit.id, commit.message);
        if (!event || signatureFlaw(keyState, read(commit.id, "commit"), event)) return false;
        ours ||= own.has(keyState.teamKey);
        const key = unvouchedKey(keyState, event);
        // A key that isn't ours can only belong to a restored history, or to the time before ours.
        return !key || own.has(key) || !heads.length || (!base && !own.has(keyState.teamKey));
      },
      close: (last, keyState) => {
        if (last !== this.audit.head || !ours) {
          if (!last || !(ours || own.has(keyState.teamKey))) this.foreign();
          if (last !== this.audit.head) this.audit.resetTo(last, this.fence);
        }
        if (!this.lost) this.witness(keyState);
      },
    };
  }

  private foreign(): never {
    return fail(
      `The history in ${this.paths.git} was not made with this team's keys, so none of it was applied. ` +
        "Put the true audit back, from a mirror or a backup.",
    );
  }

  /** Returns the witnessed commits that are on the branch afterwards, newest first. */
  private putBack(read: ReadObject, heads: string[]): string[] {
    const found = foundIn(read, this.audit.head, heads);
    const absent = heads.filter((id) => !found.includes(id));
    // One witness may be behind another.
    const [best] = absent
      .map((id) => ({ id, holds: heldBy(read, id, heads) }))
      .filter(({ holds }) => holds.length && (holds.includes(heads[0] ?? "") || !found.includes(heads[0] ?? "")))
      .sort((a, b) => b.holds.length - a.holds.length);
    if (!best) {
      this.lost ??= absent[0];
      return found;
    }
    this.audit.resetTo(best.id, this.fence);
    return best.holds;
  }

  /** Records what was done, with one notice. It goes by the refs, so that a crash before this hides nothing. */
  tell(context: Context, record: Recorder): void {
    const news: string[] = [];
    for (const ref of keptAside(this.paths.git)) {
      if (eventsOfRequest(context, ref).length) continue;
      record([setAsideEvent.draft(SYSTEM, { ref })], { key: ref, digest: "" });
      news.push(
        `The writer put the branch right, and applied nothing that it had not signed. To see what it found: git -C ${this.paths.git} log ${ref}`,
      );
    }
    if (this.lost) {
      record([lostEvent.draft(SYSTEM, { head: this.lost })]);
      news.push(
        `The commits up to ${this.lost} are gone, so the writer goes on from those that are left. \`aipass verify\` reports this until you run \`aipass keys accept\`.`,
      );
    }
    // Until a commit has recorded the loss, the witnesses still name it, and the next recovery finds it again.
    this.lost = undefined;
    if (news.length) {
      const subject = "The audit's history was changed behind the writer's back";
      record([noticeDraft(context, [OPERATOR], subject, `${news.join("\n")}\n`)]);
    }
  }
}

/** The witnessed commits in the history of `tip`, newest first; none unless all of that history is there. */
function heldBy(read: ReadObject, tip: string, heads: string[]): string[] {
  const held: string[] = [];
  try {
    for (const { id, tree } of ancestry(read, tip)) {
      if (id === tip) read(tree, "tree");
      if (heads.includes(id)) held.push(id);
    }
  } catch (error) {
    // A disk that fails to answer has not lost anything.
    if (errorCode((error as Error).cause ?? error)?.match(/^E(IO|MFILE|NFILE|ACCES|NOMEM)$/)) throw error;
    return [];
  }
  return held;
}

/** The team key under which a commit is signed; empty if it isn't. */
function authorityOf(commit: Buffer): string {
  const parts = splitSigned(commit);
  return (parts && gitSignedBy(parts.signature, parts.signed)?.authority) ?? "";
}
