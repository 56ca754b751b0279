// Answering a report.
import type { pushbackRule, ReportEntry, Resolution, resolveRule } from "../features/mail/reports";
import type { WakeReport } from "../features/mail/send";
import { idPart } from "../message/id";
import type { Caller } from "./caller";
import { tell } from "./link";

export interface Answered {
  /** Of the message that tells the other side, if there is one. */
  id?: string;
  status: "done" | "held" | "queued";
  report?: ReportEntry;
  wake?: WakeReport[];
  /** Why it is queued. */
  reason?: string;
}

function answered(result: Awaited<ReturnType<typeof tell<typeof resolveRule>>>): Answered {
  if (!("answer" in result)) return { id: result.queued, status: "queued", reason: result.reason };
  const { held, ...answer } = result.answer;
  return { ...answer, status: held ? "held" : "done" };
}

export async function pushback(caller: Caller, id: string, question: string): Promise<Answered> {
  return answered(await tell<typeof pushbackRule>(caller, "pushback", { id: idPart(id), question }));
}

export async function resolve(
  caller: Caller,
  id: string,
  how: Omit<Resolution, "report"> & { note?: string },
): Promise<Answered> {
  return answered(await tell<typeof resolveRule>(caller, "resolve", { id: idPart(id), ...how }));
}
