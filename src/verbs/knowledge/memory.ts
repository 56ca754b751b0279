// An agent's memory is its own files. The writer never writes there, so the client does, once the audit has the note.

import fs from "node:fs";
import path from "node:path";
import { AipassError, fail, messageOf, refuse } from "../../base/errors";
import { lstatIfExists, removeFile, writeAtomic } from "../../base/files";
import type { Caller } from "../../client/caller";
import { ask, tell } from "../../client/link";
import { checkedNote } from "../../features/knowledge/checks";
import type { forgetRule, Note, notesRule, rememberRule } from "../../features/knowledge/memory";
import { idPart, shortId } from "../../message/id";
import { agentFile } from "../../team/paths";
import { otherTeamOf } from "../../team/place";
import type { Agent } from "../../team/team";
import * as field from "../fields";
import { byId, defineVerb } from "../verb";
import { inFolder } from "./notes";

export interface Remembered {
  id: string;
  agent: string;
  path: string;
  /** `queued`: the file is written, and the audit gets the note when a writer next runs. */
  status: "remembered" | "queued";
  reason?: string;
}

function ownAgent({ team, name }: Caller): Agent {
  return (
    team.agents.get(name) ??
    refuse("Only an agent has a memory, and you are the operator. Run it in the agent's directory.")
  );
}

function notePath({ dir }: Agent, id: string): string {
  return path.join(agentFile(dir, "memory"), `${id}.md`);
}

function inMemory<T>({ dir }: Agent, work: (pinned: string) => T): T {
  const memory = agentFile(dir, "memory");
  try {
    if (!lstatIfExists(memory))
      inFolder(path.dirname(memory), (home) => fs.mkdirSync(`${home}/memory`, { recursive: true }));
    return inFolder(memory, work);
  } catch (error) {
    return fail(`Can't write in ${memory}: ${messageOf(error)}. Make it a plain folder.`);
  }
}

/** Comes before the audit is told, so that a refusal means that nothing happened. */
function requireWritable(agent: Agent): void {
  inMemory(agent, (folder) => fs.accessSync(folder, fs.constants.W_OK));
}

/** False if something has that name already. */
function putNote(folder: string, { id, text, date }: Note): boolean {
  const file = path.join(folder, `${id}.md`);
  if (lstatIfExists(file)) return false;
  writeAtomic(file, `${text}\n`);
  fs.lutimesSync(file, new Date(date), new Date(date));
  return true;
}

async function remember(caller: Caller, typed: string): Promise<Remembered> {
  const agent = ownAgent(caller);
  const text = checkedNote(typed);
  requireWritable(agent);
  const result = await tell<typeof rememberRule>(caller, "remember", { text });
  const id = "answer" in result ? result.answer : result.queued;
  inMemory(agent, (folder) => putNote(folder, { id, text, date: new Date().toISOString() }));
  const note = { id, agent: agent.name, path: notePath(agent, id) };
  return "answer" in result ? { ...note, status: "remembered" } : { ...note, status: "queued", reason: result.reason };
}

/** Removes a note for good: `repair` puts back one that was only deleted. */
async function forget(caller: Caller, typed: string): Promise<{ id: string }> {
  const agent = ownAgent(caller);
  requireWritable(agent);
  const id = await ask<typeof forgetRule>(caller, "forget", { id: idPart(path.basename(typed, ".md")) });
  inMemory(agent, (folder) => removeFile(path.join(folder, `${id}.md`)));
  return { id };
}

/** Puts back the remembered notes whose files are missing, and returns those. An edited note stays as it is. */
export async function restoreMemory(operator: Caller, agents = [...operator.team.agents.values()]): Promise<string[]> {
  const restored: string[] = [];
  for (const agent of agents.filter(({ dir }) => !otherTeamOf(operator.team.root, dir))) {
    const notes = await ask<typeof notesRule>(operator, "notes", { agent: agent.name });
    if (!notes.length) continue;
    try {
      inMemory(agent, (folder) => {
        for (const note of notes) if (putNote(folder, note)) restored.push(notePath(agent, note.id));
      });
    } catch (error) {
      // One agent's broken folder must not stop the repair of the rest.
      if (!(error instanceof AipassError)) throw error;
    }
  }
  return restored;
}

export const verbs = [
  defineVerb({
    name: "remember",
    access: "agent",
    section: "daily",
    about: "keep a note for your later sessions",
    examples: ['remember "Migrations must run before seeds"'],
    input: { note: field.text("<note...>") },
    run: (caller, { note }) => remember(caller, note),
    text: ({ id, agent, reason }) =>
      `Remembered ${shortId(id)} for ${agent}.${reason ? ` It is not in the audit yet: ${reason}.` : ""}`,
    method: (note: string) => ({ note }),
    tool: { about: "Keep a note for later sessions.", fields: ["note"] },
  }),
  defineVerb({
    name: "forget",
    access: "agent",
    section: "agents",
    about: "remove a note that you remembered",
    examples: ["forget 7k2m9x4q"],
    input: { id: field.text("<id>") },
    run: (caller, { id }) => forget(caller, id),
    text: ({ id }) => `Forgot ${shortId(id)}.`,
    method: byId,
  }),
];
