// Pushes the audit to `audit.mirror`. Commits made during one push, or the pause after it, share the next.
import { createHash } from "node:crypto";
import path from "node:path";
import { hasDiverged, push, remoteOf } from "../audit/mirror";
import { countCommits, masked, type Repository } from "../audit/mirror-git";
import { messageOf } from "../base/errors";
import { readJson, writeAtomic } from "../base/files";
import { oneLine } from "../base/text";
import type { Writer } from "../events/feature";
import { lastCommit } from "../events/log";

const LOOK_MS = 1000;
const MAX_BACK_OFF_MS = 300_000;
const SILENCE_MS = 60_000;

/** The last push that succeeded, for a later writer to count from. `remote` is a hash, as a URL may hold a secret. */
interface Pushed {
  remote: string;
  commit: string;
}

/** What this writer knows of one mirror. */
interface Target {
  url: string | undefined;
  commit?: string;
  failures: number;
  retryAt: number;
  /** What the last push failed with. */
  reason?: string;
  /** The newest commit when that was last reported. */
  counted?: string;
}

export class Mirrorer {
  private target: Target = { url: undefined, failures: 0, retryAt: 0 };

  constructor(private readonly writer: Writer) {}

  /** Returns how long to wait before the next round. */
  async round(): Promise<number> {
    const { root, paths, config } = this.writer.context().team;
    const url = config.audit.mirror;
    if (url !== this.target.url) {
      this.target = { url, failures: 0, retryAt: 0 };
      this.writer.report("mirror");
    }
    const { target } = this;
    // Not the branch, which may hold a commit made behind the writer's back; a push can't be taken back.
    const head = url && lastCommit(this.writer.context().db);
    if (!url || !head || head === target.commit) return LOOK_MS;

    const repository: Repository = { gitDir: paths.git, env: process.env, silenceMs: SILENCE_MS };
    const file = path.join(paths.local, "mirror.json");
    const remote = createHash("sha256").update(url).digest("hex");
    if (performance.now() >= target.retryAt) {
      try {
        await push(repository, remoteOf(url, root, process.env), head);
        this.target = { url, commit: head, failures: 0, retryAt: 0 };
      } catch (error) {
        target.retryAt = performance.now() + Math.min(LOOK_MS * 2 ** target.failures++, MAX_BACK_OFF_MS);
        target.reason = messageOf(error);
        target.counted = undefined;
      }
    }
    if (!this.target.reason) {
      this.writer.report("mirror");
      writeAtomic(file, JSON.stringify({ remote, commit: head } satisfies Pushed));
    } else if (target.counted !== head) {
      target.counted = head;
      const last = readJson<Pushed>(file);
      const known = last?.remote === remote ? [`^${last.commit}`] : [];
      const behind = await countCommits(repository, head, ...known).catch(() => undefined);
      this.writer.report("mirror", problemText(url, this.target.reason, behind));
      // With nothing to count from, that was a walk of all history.
      if (!known.length) return LOOK_MS * 3;
    }
    return LOOK_MS;
  }
}

function problemText(url: string, reason: string, behind: number | undefined): string {
  const mirror = `The mirror ${oneLine(masked(url), 200)}`;
  const lag = behind === undefined ? "behind" : `${behind} commit${behind === 1 ? "" : "s"} behind`;
  return hasDiverged(reason)
    ? `${mirror} has diverged: it holds commits that this audit lacks, and is ${lag}. It is never overwritten. ` +
        "Run `aipass restore` if this audit is new, or else set audit.mirror to an empty repository."
    : `${mirror} is ${lag}: ${reason}. Mail is delivered as usual, and the writer keeps trying.`;
}
