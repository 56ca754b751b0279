import path from "node:path";
import { PACKAGE_DIR } from "../../team/install";
import type { TeamPaths } from "../../team/paths";
import type { Team } from "../../team/team";

export interface Problem {
  kind: "object" | "signature" | "history" | "team-key" | "planted" | "changed" | "missing" | "misplaced" | "more";
  path?: string;
  commit?: string;
  /** What is wrong, and the way out. */
  message: string;
}

export interface Verdict {
  ok: boolean;
  problems: Problem[];
  head: string | null;
  /** The commits that this run checked, and the files that it hashed. */
  checked: { commits: number; files: number };
}

export interface Progress {
  step: "commits" | "files";
  done: number;
  total: number;
}

export interface VerifyOptions {
  /** Check everything, not only what is new since the last clean run. */
  full?: boolean;
  onProgress?(progress: Progress): void;
}

/** Checks the audit, and the maildirs against it. It starts nothing, and writes only its own checkpoint. */
export function verify({ paths }: Pick<Team, "paths">, options: VerifyOptions = {}): Promise<Verdict> {
  // A bundle of its own, which keeps zlib and crypto out of everyday commands.
  const bundle: { runVerify(paths: TeamPaths, options: VerifyOptions): Promise<Verdict> } = require(
    path.join(PACKAGE_DIR, "dist", "verify.js"),
  );
  return bundle.runVerify(paths, options);
}
