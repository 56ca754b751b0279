import { write } from "./compose";
import { href } from "./route";

function stepThroughRows(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("main a.row, main .row a.fill, main a.ticket")];
  rows[Math.max(0, rows.indexOf(document.activeElement as HTMLElement) + step)]?.focus();
}

/** The digits go to `views`, in order. */
export function listenForKeys(views: string[]): void {
  const keys: Record<string, () => void> = {
    ...Object.fromEntries(views.map((view, i) => [i + 1, () => location.assign(href(view))])),
    "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
    c: () => write(),
    r: () => document.querySelector<HTMLElement>("main form textarea")?.focus(),
    j: () => stepThroughRows(1),
    k: () => stepThroughRows(-1),
  };
  addEventListener("keydown", (event) => {
    const typing = (event.target as Element).closest("input, textarea, select, dialog");
    if (typing && event.key === "Escape" && !typing.closest("dialog"))
      document.querySelector("main")?.focus({ preventScroll: true });
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]?.();
  });
}
