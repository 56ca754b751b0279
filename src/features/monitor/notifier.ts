// Runs `notify.command` once for each thing that waits for the operator, one at a time and beside the commit loop.
import path from "node:path";
import { messageOf } from "../../base/errors";
import { readJson, writeAtomic } from "../../base/files";
import { visibleJson } from "../../base/text";
import type { Writer } from "../../events/feature";
import { runProgram } from "./desktop";
import type { Need } from "./entry";
import { needsOf } from "./needs";

const LOOK_MS = 500;
const COMMAND_S = 30;
/** Older things are left to the digest, as when the command is first set. So what was told can be forgotten too. */
const FRESH_MS = 24 * 3_600_000;
/** A person who sits at the session answers its prompt sooner. */
const PROMPT_MS = 15_000;
const TOPIC = "notify";

export function isDue({ id, kind, date }: Need, now: number): boolean {
  // An agent that can't go on without what the sandbox stopped says so by mail.
  if (id.startsWith("sandbox-")) return false;
  const waited = now - Date.parse(date);
  return waited < FRESH_MS && (kind !== "prompt" || waited >= PROMPT_MS);
}

export class Notifier {
  private busy = false;
  private looked = Number.NEGATIVE_INFINITY;
  /** The date of each need that was told, by its id. */
  private told: Record<string, string> | undefined;

  constructor(private readonly writer: Writer) {}

  tick(): void {
    const { command } = this.writer.context().team.config.notify;
    if (!command) this.writer.report(TOPIC);
    if (!command || this.busy) return;
    this.busy = true;
    const round = (): Promise<void> =>
      this.tellAll()
        .catch((error) => this.writer.report(TOPIC, `notify.command can't be run: ${messageOf(error)}`))
        .finally(() => {
          this.busy = false;
          this.looked = performance.now();
        });
    setTimeout(round, Math.max(0, this.looked + LOOK_MS - performance.now()));
  }

  private async tellAll(): Promise<void> {
    for (;;) {
      const context = this.writer.context();
      const { root, paths, config } = context.team;
      const now = context.now.getTime();
      const file = path.join(paths.local, "notified.json");
      const told = this.told ?? readJson<Record<string, string>>(file) ?? {};
      this.told = told;
      const need = needsOf(context).find((it) => !told[it.id] && isDue(it, now));
      if (!need || !config.notify.command) return;
      // Noted first: a writer that ends now leaves the command running, and the next must not run it again.
      const kept = Object.entries(told).filter(([, date]) => now - Date.parse(date) < 2 * FRESH_MS);
      const next = Object.fromEntries([...kept, [need.id, need.date]]);
      writeAtomic(file, JSON.stringify(next));
      this.told = next;
      const input = `${visibleJson({ team: config.name, ...need })}\n`;
      const failure = await runProgram({ program: config.notify.command, cwd: root, input, seconds: COMMAND_S });
      this.writer.report(
        TOPIC,
        failure && `notify.command ${failure}, so an alert may be lost. See \`aipass digest\`.`,
      );
    }
  }
}
