import fs from "node:fs";
import path from "node:path";
import { fail, messageOf, refuse } from "../../base/errors";
import { lstatIfExists, writeAtomic } from "../../base/files";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type {
  decideRoleRule,
  listRolesRule,
  proposeRoleRule,
  RoleChange,
  showRoleRule,
} from "../../features/knowledge/role-changes";
import { shortId } from "../../message/id";
import { agentFile } from "../../team/paths";
import { type Agent, agentNamed } from "../../team/team";
import type { InputOf } from "../fields";
import * as field from "../fields";
import { byId, defineGroup, defineVerb } from "../verb";
import { inFolder, readText } from "./notes";
import { roleChangeText, roleListText, roleProposedText } from "./text";

const proposalFields = {
  /** Added at the end of identity.md, unless `replaces` is given. */
  text: field.text("<text...>"),
  reason: field.required(field.once("--reason <text>", "why")),
  /** The passage that `text` takes the place of. It must occur once. */
  replaces: field.once(
    "--replaces <passage>",
    "the passage that they take the place of; without it, they go at the end",
  ),
};

export type RoleProposal = InputOf<typeof proposalFields>;

/** The agent's identity.md with the change made. It keeps the file's line endings. */
function changed({ name, dir }: Agent, text: string, replaces: string | null | undefined): string {
  const file = agentFile(dir, "identity.md");
  const written = lstatIfExists(file) ? readText(file) : "";
  if (written === undefined) refuse(`${file} is a link, too big or not text. Nothing was changed.`);
  const styled = (it: string): string => it.replace(/\r?\n/g, written.includes("\r\n") ? "\r\n" : "\n");
  if (!replaces) return styled(`${written.trimEnd()}\n\n${text}\n`.trimStart());
  // A briefing drops blank lines, so the agent may not have seen the spacing.
  const words = replaces.trim().split(/\s+/);
  const parts = written.split(new RegExp(words.map((it) => it.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+")));
  if (parts.length !== 2) {
    const times = parts.length > 2 ? "more than once. Quote more of it" : "nowhere. Quote it as it is now";
    refuse(`The passage to replace occurs in ${name}'s identity.md ${times}, in a new proposal. Nothing was changed.`);
  }
  return parts.join(styled(text));
}

async function proposeRole(caller: Caller, { text, replaces, reason }: RoleProposal): Promise<RoleChange> {
  const agent =
    caller.team.agents.get(caller.name) ??
    refuse("You are the operator, and need not propose: edit .aipass/identity.md in the agent's directory.");
  changed(agent, text, replaces);
  return ask<typeof proposeRoleRule>(caller, "role-propose", { text, replaces, reason });
}

function showRoleChange(caller: Caller, id: string): Promise<RoleChange> {
  return ask<typeof showRoleRule>(caller, "role-change", { id });
}

function atIdentity({ dir }: Agent, work: (file: string) => void): void {
  const file = agentFile(dir, "identity.md");
  try {
    inFolder(path.dirname(file), (folder) => work(path.join(folder, path.basename(file))));
  } catch (error) {
    fail(`Can't write ${file}: ${messageOf(error)}.`);
  }
}

/** The decision is on record before the file changes, so that of two who apply at once, one edits it. */
async function applyRole(operator: Caller, typed: string): Promise<RoleChange> {
  const { id, agent: name, state, text, replaces } = await showRoleChange(operator, typed);
  if (state !== "proposed") refuse(`${shortId(id)} is already ${state}. \`aipass role list\` shows what waits.`);
  const agent = agentNamed(operator.team, name);
  changed(agent, text, replaces);
  atIdentity(agent, (file) => fs.accessSync(path.dirname(file), fs.constants.W_OK));
  const applied = await ask<typeof decideRoleRule>(operator, "role-decide", { id, as: "apply" });
  atIdentity(agent, (file) => writeAtomic(file, changed(agent, text, replaces), { durable: true }));
  return applied;
}

export const verbs = [
  defineGroup({
    name: "role",
    section: "agents",
    about: "propose a change to your role; the operator decides",
    examples: ["role list"],
  }),
  defineVerb({
    name: "role propose",
    access: "agent",
    about: "propose words for your identity.md",
    examples: ['role propose "You may update dev dependencies." --reason "I ask every week, and it is always yes"'],
    input: proposalFields,
    run: proposeRole,
    text: roleProposedText,
    method: (change: RoleProposal) => change,
    tool: {
      name: "propose_role",
      about: "Ask the operator to change your role.",
      fields: ["text", "replaces", "reason"],
    },
  }),
  defineVerb({
    name: "role list",
    access: "agent",
    about: "list the changes that wait for the operator",
    examples: ["role list"],
    input: { all: field.toggle("--all", "decided ones too"), limit: field.limit() },
    run: (caller, { all }) => ask<typeof listRolesRule>(caller, "role-changes", { all }),
    paged: true,
    text: roleListText,
    method: true,
  }),
  defineVerb({
    name: "role show",
    access: "agent",
    about: "show a proposed change",
    examples: ["role show 7k2m9x4q"],
    input: { id: field.text("<id>") },
    run: (caller, { id }) => showRoleChange(caller, id),
    text: roleChangeText,
    method: byId,
  }),
  defineVerb({
    name: "role apply",
    access: "operator",
    about: "make the change in the agent's identity.md",
    examples: ["role apply 7k2m9x4q"],
    input: { id: field.text("<id>") },
    run: (operator, { id }) => applyRole(operator, id),
    text: roleChangeText,
    method: byId,
  }),
  defineVerb({
    name: "role reject",
    access: "operator",
    about: "turn it down",
    examples: ['role reject 7k2m9x4q "Keep asking"'],
    input: { id: field.text("<id>"), reason: field.reason },
    run: (operator, { id, reason }) =>
      ask<typeof decideRoleRule>(operator, "role-decide", { id, as: "reject", reason }),
    text: ({ id, agent }) => `Rejected ${shortId(id)}. ${agent}'s role stays as it is.`,
    method: (id: string, reason: string) => ({ id, reason }),
  }),
];
