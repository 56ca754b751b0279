import path from "node:path";
import type { Env } from "../../team/find";

export function claudeHome({ CLAUDE_CONFIG_DIR, HOME = "/" }: Env): string {
  return CLAUDE_CONFIG_DIR ?? path.join(HOME, ".claude");
}
