// One writer for each machine's name. A copy on another computer has the same keys and files, so only the relay can show it:
// each writer asks whether another answers to its name. Nothing is stored, so a writer that has ended holds up no successor.
import { quietly } from "../../base/errors";
import type { Context } from "../../events/feature";
import { newId } from "../../message/id";
import { signEnvelope, signedByOneOf } from "./envelope";
import { ownKeys } from "./machine-list";

export class NameTaken extends Error {
  /** For `status`. */
  readonly problem: string;

  constructor(machine: string) {
    super(`another writer is on the relay as ${machine}`);
    this.problem = [
      `Another writer was on the relay as ${machine} first, so this one stays off it and no mail crosses here.`,
      "One of the two projects is a copy. If it is this one, stop using it, or join from a fresh clone under another name.",
      "To use this one instead, run `aipass writer stop` in both, and then `aipass writer start` here.",
    ].join(" ");
  }
}

export class NameCheck {
  /** Ids sort by time. The writer that was on the relay first keeps it, and one that has yet to be on it comes last. */
  private since = "~";
  /** Tells apart two clones of one running process. */
  private connection = "";

  constructor(private readonly context: () => Context) {}

  connecting(): void {
    this.connection = newId();
  }

  private get rank(): string {
    return `${this.since} ${this.connection}`;
  }

  /** The question is signed too, so that an old answer can't be played again. */
  answer(question: string): Buffer | undefined {
    return quietly(() =>
      signEnvelope(this.context(), { id: question.slice(0, 40), type: "claim" }, Buffer.from(this.rank)),
    );
  }

  /** Rejects if this writer must leave the relay. */
  async check(ask: (question: string) => Promise<Buffer | undefined>): Promise<void> {
    const question = newId();
    const answer = await ask(question);
    const other = answer && this.rankIn(answer, question);
    if (other && other < this.rank) throw new NameTaken(this.context().team.machine ?? "");
    if (this.since === "~") this.since = newId();
  }

  /** None for an answer that proves nothing. Either copy may have rotated its key since they parted. */
  private rankIn(answer: Buffer, question: string): string | undefined {
    try {
      const context = this.context();
      const [key = ""] = ownKeys(context.db);
      const me = { name: context.team.machine ?? "", approved: key, key, revoked: false };
      const { id, type, content } = signedByOneOf(context, [me], answer);
      return type === "claim" && id === question ? String(content) : undefined;
    } catch {
      return undefined;
    }
  }
}
