// A copy of a team can be read, and can become a team of its own. The wakes and runs that it holds are the original's.

import * as v from "valibot";
import type { Draft } from "../../events/event";
import { type Context, defineRule, type Feature } from "../../events/feature";
import { rotateEvent } from "../../events/keys";
import { configDrafts } from "../../events/membership";
import { withChanges } from "../../team/changes";
import { SYSTEM } from "../../team/names";
import { checkNotCopy } from "../../team/place";
import { closeEvent, readEvent } from "../mail/events";
import { runEndEvent, stopEvent } from "./events";
import { PENDING, selectRuns, selectWakes } from "./store";

const ENDED = { outcome: "stopped", reason: "it is the original team's run", dollars: 0, tokens: 0, turns: 0 } as const;

export const separateRule = defineRule({
  type: "separate",
  operatorOnly: true,
  schema: v.object({}),
  decide({ db, team }, { from }): Draft[] {
    const waiting = selectWakes(db, PENDING).map(({ agent }) => agent);
    const dropped = (agent: string): number => waiting.filter((it) => it === agent).length;
    return [
      ...[...new Set(waiting)].map((agent) => stopEvent.draft(from, { agent, run: null, dropped: dropped(agent) })),
      ...selectRuns(db, "ended IS NULL").map(({ id, agent }) =>
        runEndEvent.draft(SYSTEM, { ...ENDED, id, agent, again: [], owed: [] }),
      ),
      ...configDrafts(from, team.file, withChanges(team.file, [{ key: ["audit"] }])),
      // So that no other machine takes this team's word for the original's.
      rotateEvent.draft(from, { member: "team" }),
    ];
  },
  answer: (): null => null,
});

/** A batch of requests shares one context, and so one look at the disk. */
let checked: Context | undefined;

/** In a copy, refuses a request that does more than mark mail. */
function admit(context: Context, { type }: { type: string }, drafts: Draft[]): void {
  const marks = ({ type }: Draft): boolean => type === readEvent.type || type === closeEvent.type;
  if (context === checked || type === separateRule.type || drafts.every(marks)) return;
  checkNotCopy(context.team.root);
  checked = context;
}

export const copyFeature: Feature = { tables: "", events: [], rules: [separateRule], admit };
