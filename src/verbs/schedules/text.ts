import { oneLine } from "../../base/text";
import type { Schedule } from "../../features/schedules/store";

function spanText(seconds: number): string {
  const [unit, size] = Object.entries({ d: 86_400, h: 3600, m: 60 }).find(([, it]) => seconds % it === 0) ?? ["s", 1];
  return `${seconds / size}${unit}`;
}

export function whenText({ every, cron, zone }: Schedule): string {
  return cron ? oneLine(`${cron} (${zone})`) : every ? `every ${spanText(every)}` : "once";
}
