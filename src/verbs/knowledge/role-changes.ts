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
import { inFolder, readText } from "./notes";

export interface RoleProposal {
  /** Added at the end of identity.md, unless `replaces` is given. */
  text: string;
  /** The passage that `text` takes the place of. It must occur once. */
  replaces?: string;
  reason: string;
}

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

export async function proposeRole(caller: Caller, { text, replaces, reason }: RoleProposal): Promise<RoleChange> {
  const agent =
    caller.team.agents.get(caller.name) ??
    refuse("You are the operator, and need not propose: edit .aipass/identity.md in the agent's directory.");
  changed(agent, text, replaces);
  return ask<typeof proposeRoleRule>(caller, "role-propose", { text, replaces, reason });
}

export function listRoleChanges(caller: Caller, all?: boolean): Promise<RoleChange[]> {
  return ask<typeof listRolesRule>(caller, "role-changes", { all });
}

export function showRoleChange(caller: Caller, id: string): Promise<RoleChange> {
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
export async function applyRole(operator: Caller, typed: string): Promise<RoleChange> {
  const { id, agent: name, state, text, replaces } = await showRoleChange(operator, typed);
  if (state !== "proposed") refuse(`${shortId(id)} is already ${state}. \`aipass role list\` shows what waits.`);
  const agent = agentNamed(operator.team, name);
  changed(agent, text, replaces);
  atIdentity(agent, (file) => fs.accessSync(path.dirname(file), fs.constants.W_OK));
  const applied = await ask<typeof decideRoleRule>(operator, "role-decide", { id, as: "apply" });
  atIdentity(agent, (file) => writeAtomic(file, changed(agent, text, replaces), { durable: true }));
  return applied;
}

export function rejectRole(operator: Caller, id: string, reason: string): Promise<RoleChange> {
  return ask<typeof decideRoleRule>(operator, "role-decide", {
    id,
    as: "reject",
    reason,
  });
}
