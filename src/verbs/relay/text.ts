import { age, headed } from "../../base/table";
import { yellow } from "../../base/terminal";
import { printable } from "../../base/text";
import { downText } from "../../features/relay/refusals";
import type { Machine } from "../../team/machines";
import type { SetUp } from "./machines";

export function machinesText(machines: Machine[]): string {
  const rows = machines.map(({ name, home, here, state, seen, backlog }) => [
    `${name}${home || here ? ` (${[home && "home", here && "here"].filter(Boolean).join(", ")})` : ""}`,
    state === "offline" && seen ? `offline ${age(seen)}` : state,
    ...[backlog.waiting, backlog.relayed].map((n) => (here ? "" : String(n))),
  ]);
  return headed(["MACHINE", "LINK", "WAITING", "RELAYED"], rows);
}

export function troubleLines({ down, problems }: SetUp): string[] {
  const link = down ? [`The relay ${downText(down)}. The writer keeps trying.`] : [];
  return [...link, ...problems].map((problem) => yellow(`Problem: ${printable(problem)}`));
}
