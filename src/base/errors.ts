/** `usage`: asked wrongly. `refused`: against the rules. `failed`: something broke. `timeout`: a wait ran out. */
export type ErrorCode = "usage" | "refused" | "failed" | "timeout";

/** Its message says what happened, what didn't, and the way out. */
export class AipassError extends Error {
  override readonly name = "AipassError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function refuse(message: string): never {
  throw new AipassError("refused", message);
}

export function misuse(message: string): never {
  throw new AipassError("usage", message);
}

export function fail(message: string): never {
  throw new AipassError("failed", message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether the state itself is in trouble. Any other error of SQLite's is one statement's, and would come again. */
export function isStateTrouble(error: unknown): boolean {
  if (!(error instanceof Error && error.name === "SQLite3Error")) return false;
  const passing = /out of memory|unable to open|locked|locking protocol|readonly|closed|permission denied/;
  return isDiskError(error) || isDamage(error) || passing.test(error.message);
}

/** The disk is full, read-only or failing. SQLite doesn't say which. */
export function isDiskError(error: unknown): boolean {
  return /\b(ENOSPC|EDQUOT|EROFS)\b|disk I\/O error|disk is full/.test(messageOf(error));
}

export function isDamage(error: unknown): boolean {
  return /database disk image is malformed|file is not a database|malformed database schema/.test(messageOf(error));
}

/** For what may fail with no harm, such as letting go of a damaged file. */
export function quietly<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}
