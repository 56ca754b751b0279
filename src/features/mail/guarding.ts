// The guard's side of the audit: its refusals, and the operator's exceptions.

import path from "node:path";
import * as v from "valibot";
import { refuse } from "../../base/errors";
import { within } from "../../base/files";
import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Context, type Db, defineEvent, defineRule, type Feature, type ViewFile } from "../../events/feature";
import { type Grant, grantsFile } from "../../team/grants";
import { teamPaths } from "../../team/paths";
import { agentNamed, ownerOf } from "../../team/team";
import { noticeDraft } from "./events";

const short = v.pipe(
  v.string(),
  v.transform((text) => oneLine(text, 300)),
);
const RefusalSchema = v.object({ tool: short, why: short, owner: short, target: short });

export const STOPS_KEPT_MS = 86_400_000;

export const guardEvent = defineEvent<v.InferOutput<typeof RefusalSchema>>({
  type: "guard",
  describe: ({ tool, why, target, owner }, actor) =>
    tool === "sandbox"
      ? `the sandbox stopped ${actor} (${why} ${target})`
      : `refused ${actor}'s ${tool} of ${target} (${owner}'s)`,
  apply(db, { at, actor, data: { tool, why, target } }) {
    if (tool !== "sandbox") return;
    db.run("DELETE FROM sandbox_stops WHERE at < ?", new Date(Date.parse(at) - STOPS_KEPT_MS).toISOString());
    db.run("INSERT OR IGNORE INTO sandbox_stops VALUES (?, ?, ?, ?)", actor, why, target, at);
  },
});

const guardRule = defineRule({
  type: "guard",
  schema: RefusalSchema,
  decide: (_, { from, input }): Draft[] => [guardEvent.draft(from, input)],
  answer: (): null => null,
});

function grantViews(db: Db, root: string): ViewFile[] {
  return [{ path: grantsFile(teamPaths(root)), text: JSON.stringify(db.all("SELECT * FROM grants")) }];
}

const grantEvent = defineEvent<Grant & { ends?: true }>({
  type: "grant",
  describe: ({ agent, path: granted, until, ends }) =>
    ends ? `${agent} may no longer write ${granted}` : `${agent} may write ${granted} until ${until}`,
  apply(db, { at, data }) {
    db.run("DELETE FROM grants WHERE until <= ?", at);
    db.run("INSERT OR REPLACE INTO grants VALUES (?, ?, ?, ?, ?)", data.id, data.agent, data.path, data.until, at);
  },
  views: grantViews,
});

/** Ending a grant must not seem to close a path that another keeps open. */
function checkRevocable({ db, team, now }: Context, agent: string, target: string): void {
  const live = db.all<Grant>("SELECT * FROM grants WHERE agent = ? AND until > ?", agent, now.toISOString());
  const covering = live.filter((it) => within(path.resolve(team.root, it.path), path.resolve(team.root, target)));
  const wider = covering.find((it) => it.path !== target);
  if (wider) refuse(`${agent}'s grant for ${oneLine(wider.path)} covers that too. End that one.`);
  if (!covering.length) refuse(`${agent} has no grant for ${oneLine(target)}. \`aipass status\` lists the grants.`);
}

export const allowRule = defineRule({
  type: "allow",
  operatorOnly: true,
  schema: v.object({
    agent: v.string(),
    path: v.pipe(v.string(), v.maxLength(4096)),
    seconds: v.pipe(
      v.number(),
      v.minValue(0),
      v.maxValue(7 * 86_400, "a week at most; for good, use `agent set --writes`"),
    ),
  }),
  decide(context, { id, from, input }): Draft[] {
    const { team, now } = context;
    const agent = agentNamed(team, input.agent).name;
    const until = new Date(now.getTime() + input.seconds * 1000).toISOString();
    const granted = path.resolve(team.root, input.path);
    if (!input.seconds) checkRevocable(context, agent, input.path);
    const inside = [...team.agents.values()].filter(({ dir }) => within(granted, dir));
    const owners = [...new Set([ownerOf(team, granted), ...inside])].flatMap((it) =>
      it && it.name !== agent ? it.name : [],
    );
    const target = oneLine(input.path, 200);
    const subject = input.seconds ? `@${agent} may write ${target} for now` : `@${agent} may no longer write ${target}`;
    const body = input.seconds ? `The operator allows it until ${until}. What you own stays yours.\n` : "";
    const told = owners.length ? [noticeDraft(context, owners, subject, body)] : [];
    return [
      grantEvent.draft(from, { id, agent, path: input.path, until, ends: input.seconds ? undefined : true }),
      ...told,
    ];
  },
  answer: (_context, _asked, [granted]): Grant => granted?.data as Grant,
});

export const guardingFeature: Feature = {
  tables: `CREATE TABLE grants (id TEXT, agent TEXT, path TEXT, until TEXT, at TEXT, PRIMARY KEY (agent, path));
    CREATE TABLE sandbox_stops (agent TEXT, kind TEXT, target TEXT, at TEXT, PRIMARY KEY (agent, kind, target));
    CREATE INDEX sandbox_stops_by_time ON sandbox_stops (at);`,
  times: [{ table: "grants", at: "at", until: "until" }],
  timeViews: grantViews,
  events: [guardEvent, grantEvent],
  rules: [guardRule, allowRule],
};
