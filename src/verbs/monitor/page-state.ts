// What the page keeps for the operator. Not in the browser: its storage is by port, which changes and which others can take.

import { refuse } from "../../base/errors";
import { readJson, writeMakingDirs } from "../../base/files";
import { pastTime } from "../../base/time";
import { privateFile, type TeamPaths } from "../../team/paths";

/** After so long without a key or a click, the operator has been away. */
const AWAY_MS = 30 * 60_000;
const DAY_MS = 86_400_000;
const MOST_DRAFTS = 200;

function keep(file: string, value: unknown): void {
  writeMakingDirs(file, JSON.stringify(value), { mode: 0o600 });
}

/** Each is a form's fields, as JSON. The one that was last changed is last. */
export function draftsOf(paths: TeamPaths): [id: string, fields: string][] {
  return readJson(privateFile(paths, "drafts.json")) ?? [];
}

/** With no fields, it is removed. */
export function keepDraft(paths: TeamPaths, id: string, fields: string | undefined): null {
  const others = draftsOf(paths).filter(([it]) => it !== id);
  if (fields && others.length >= MOST_DRAFTS)
    refuse(`There are ${MOST_DRAFTS} drafts, so this one is not kept. Send or discard some.`);
  keep(privateFile(paths, "drafts.json"), fields ? [...others, [id, fields]] : others);
  return null;
}

/** Notes that the operator is looking, and gives the end of their last visit. `arrives`: a new visit begins. */
export function look(paths: TeamPaths, arrives: boolean): string {
  const [file, now] = [privateFile(paths, "looked.json"), Date.now()];
  const last = readJson<{ since: number; looked: number }>(file);
  const since = pastTime(!last ? now - DAY_MS : arrives || now - last.looked > AWAY_MS ? last.looked : last.since);
  keep(file, { since, looked: now });
  return new Date(since).toISOString();
}
