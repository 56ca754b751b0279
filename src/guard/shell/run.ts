import type { Setting } from "../setting";
import type { Touch } from "../touch";

export function shellTouches(_setting: Setting, _line: string, _cwd: string): Touch[] {
  return [];
}
