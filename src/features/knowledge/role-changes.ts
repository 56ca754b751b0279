// An agent may propose a change to its role. The writer only keeps the record: the operator's command edits the file.
import * as v from "valibot";
import { refuse } from "../../base/errors";
import { quoted } from "../../base/text";
import type { Draft } from "../../events/event";
import { type DefinedEvent, defineEvent, defineRule } from "../../events/feature";
import { shortId } from "../../message/id";
import { OPERATOR } from "../../team/names";
import { agentNamed } from "../../team/team";
import { noticeDraft } from "../mail/events";
import { checkedReason, checkedRoleText } from "./checks";
import type { Decision } from "./lesson";
import { closeNotice, records, refuseFlood, refuseRevoked } from "./records";

interface Change {
  text: string;
  /** The passage of identity.md that `text` takes the place of. With none, `text` is added at the end. */
  replaces: string | null;
  reason: string;
}

export interface RoleChange extends Change {
  id: string;
  agent: string;
  state: "proposed" | "applied" | "rejected";
  date: string;
  review: Decision | null;
}

export const roleChanges = records<RoleChange>("role_changes", "proposed change", "aipass role list --all");

const proposeEvent = defineEvent<Change & { change: string }>({
  type: "role-propose",
  describe: ({ change }, actor) => `${actor} proposes ${shortId(change)}`,
  apply(db, { actor, at, data: { change: id, ...change } }) {
    roleChanges.put(db, { id, agent: actor, state: "proposed", ...change, date: at, review: null });
  },
});

type Decided = { change: string; agent: string; reason: string };

function decisionEvent(verb: string, state: RoleChange["state"]): DefinedEvent<Decided> {
  return defineEvent<Decided>({
    type: `role-${verb}`,
    describe: ({ change, agent }) => `${shortId(change)} of ${agent}`,
    apply: (db, { actor, at, data }) =>
      roleChanges.amend(db, data.change, { state, review: { by: actor, reason: data.reason, date: at } }),
  });
}

const DECISIONS = { apply: decisionEvent("apply", "applied"), reject: decisionEvent("reject", "rejected") };
export const ROLE_EVENTS = [proposeEvent, ...Object.values(DECISIONS)];

export const proposeRoleRule = defineRule({
  type: "role-propose",
  schema: v.strictObject({ text: v.string(), replaces: v.optional(v.string()), reason: v.string() }),
  decide(context, { id, from, input }): Draft[] {
    const { db, team } = context;
    const agent = agentNamed(team, from).name;
    refuseRevoked(db, agent);
    refuseFlood(roleChanges.all(db, "proposed").filter((it) => it.agent === agent));
    const replaces = input.replaces ? checkedRoleText(input.replaces) : null;
    const text = replaces && !input.text.trim() ? "" : checkedRoleText(input.text);
    const reason = checkedReason(input.reason);
    const name = shortId(id);
    const body = `${quoted(reason)}\n\nRead it: aipass role show ${name}. Then: aipass role apply ${name}, or aipass role reject ${name} "REASON".\n`;
    return [
      proposeEvent.draft(agent, { change: id, text, replaces, reason }),
      noticeDraft(context, [OPERATOR], `${agent} proposes a change to its role: ${name}`, body, {
        about: { topic: "proposal", id },
      }),
    ];
  },
  answer: ({ db }, { id }): RoleChange => roleChanges.find(db, id),
});

export const decideRoleRule = defineRule({
  type: "role-decide",
  operatorOnly: true,
  schema: v.strictObject({ id: v.string(), as: v.picklist(["apply", "reject"]), reason: v.optional(v.string(), "") }),
  decide(context, { from, input }): Draft[] {
    const { id, agent, state } = roleChanges.find(context.db, input.id);
    const name = shortId(id);
    if (state !== "proposed") refuse(`${name} is already ${state}. \`aipass role list\` shows what waits.`);
    const reason = input.as === "reject" ? checkedReason(input.reason) : "";
    const decided = [
      DECISIONS[input.as].draft(from, { change: id, agent, reason }),
      ...closeNotice(context.db, from, id),
    ];
    if (!context.team.agents.has(agent)) return decided;
    const [outcome, body] = reason
      ? ["rejected", quoted(reason)]
      : ["applied", "Your role is in .aipass/identity.md, and each new session starts with it."];
    return [...decided, noticeDraft(context, [agent], `The operator ${outcome} your role change ${name}`, `${body}\n`)];
  },
  answer: ({ db }, { input }): RoleChange => roleChanges.find(db, input.id),
});

/** A proposal is between its agent and the operator. */
function isVisible({ agent }: RoleChange, viewer: string): boolean {
  return viewer === OPERATOR || viewer === agent;
}

export const showRoleRule = defineRule({
  type: "role-change",
  schema: v.object({ id: v.string() }),
  answer({ db }, { from, input }): RoleChange {
    const change = roleChanges.find(db, input.id);
    return isVisible(change, from)
      ? change
      : refuse(`That is between ${change.agent} and the operator. \`aipass role list\` shows yours.`);
  },
});

export const listRolesRule = defineRule({
  type: "role-changes",
  schema: v.object({ all: v.optional(v.boolean()) }),
  answer: ({ db }, { from, input }): RoleChange[] =>
    roleChanges
      .all(db, input.all ? undefined : "proposed")
      .filter((it) => isVisible(it, from))
      .reverse(),
});
