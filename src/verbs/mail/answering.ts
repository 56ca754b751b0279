// Answering a report.

import type { Caller } from "../../client/caller";
import { tell } from "../../client/link";
import type { ReportEntry, Resolution, resolveRule } from "../../features/mail/reports";
import type { WakeReport } from "../../features/mail/send";
import { idPart } from "../../message/id";

export interface Answered {
  /** Of the message that tells the other side, if there is one. */
  id?: string;
  status: "done" | "held" | "queued";
  report?: ReportEntry;
  wake?: WakeReport[];
  /** Why it is queued. */
  reason?: string;
}

export function answered(result: Awaited<ReturnType<typeof tell<typeof resolveRule>>>): Answered {
  if (!("answer" in result)) return { id: result.queued, status: "queued", reason: result.reason };
  const { held, ...answer } = result.answer;
  return { ...answer, status: held ? "held" : "done" };
}

export type Ending = Omit<Resolution, "report"> & { note?: string };

export async function resolve(caller: Caller, { id, ...how }: Ending & { id: string }): Promise<Answered> {
  return answered(await tell<typeof resolveRule>(caller, "resolve", { ...how, id: idPart(id) }));
}
