// `aipass import`. It only reads AIPass's files, and each step can be repeated.

import fs from "node:fs";
import path from "node:path";
import { AipassError, fail, refuse } from "../../base/errors";
import { lstatIfExists, realPath, within, writeIfAbsent } from "../../base/files";
import { count } from "../../base/text";
import { readUntrusted } from "../../base/untrusted";
import type { Caller } from "../../client/caller";
import { ping, tell } from "../../client/link";
import type { importRule } from "../../features/mail/importing";
import type { importTodosRule } from "../../features/tasks/importing";
import { MAX_BODY } from "../../message/limits";
import { homeOf, isAwayFromHome } from "../../team/machines";
import { agentFile } from "../../team/paths";
import { loadTeam, type Team } from "../../team/team";
import { addAgents } from "../team/agents";
import { type Branch, type Install, readInstall, reservedNameOf } from "./registry";
import { type Skipped, Source } from "./source";
import { readMail } from "./threads";
import { readTodos } from "./todos";
import { readMemory, readProfile } from "./trinity";

/** A batch is one pack. Other mail is delivered between two. */
const BATCH_ITEMS = 500;

const LEFT_BEHIND = {
  "AIPASS_ROOTS.json": "it names other projects. Import each by its own folder",
  ".chroma": "the mail and memory that AIPass moved to ChromaDB are not read",
  ".aipass/hooks.json": "its hooks are not installed here",
  ".aipass/tier0_kernel.md": "no agent here gets this prompt. Copy what you need into CLAUDE.md or AGENTS.md",
  ".aipass/dispatch_register.jsonl": "open dispatches come as mail only, and wake nobody",
};

interface ImportedAgent {
  name: string;
  /** Its name in AIPass, if that is reserved here. */
  renamedFrom?: string;
  /** Its directory in this team. */
  dir: string;
  /** Its directory in AIPass. */
  source: string;
  manager: boolean;
  /** False if the team already had it. */
  added: boolean;
  /** The notes that this run added to its memory. */
  notes: number;
}

export interface Imported {
  dryRun: boolean;
  agents: ImportedAgent[];
  /** `known`: brought by an earlier run. */
  mail: { added: number; known: number };
  tasks: { added: number; known: number };
  skipped: Skipped[];
}

/** Adding an agent installs hooks in its directory, so that must be none of AIPass's. */
function newDir(team: Team, { dirs }: Install, name: string): string {
  const isTheirs = (dir: string): boolean =>
    dirs.some((theirs) => within(dir, theirs) || (within(theirs, dir) && !within(theirs, team.root)));
  const isOwned = (dir: string): boolean => [...team.agents.values()].some((agent) => agent.dir === dir);
  const choices = ["agents", "imported"].map((folder) => realPath(path.join(folder, name), team.root));
  return choices.find((dir) => !isTheirs(dir) && !isOwned(dir)) ?? refuse(`${choices.join(" and ")} are both taken.`);
}

/** Never overwrites, and writes through no link that an agent may have put there. True if the file is new. */
function place(source: Source, file: string, text: string, dryRun: boolean): boolean {
  if (realPath(file) !== file) source.skip(file, "it would be written through a link");
  else if (!lstatIfExists(file)) return dryRun || writeIfAbsent(file, text);
  else if (readUntrusted(path.dirname(file), path.basename(file), MAX_BODY)?.toString() !== text)
    source.skip(file, "it is kept, though it differs from what AIPass has. To get that, delete it and import again");
  return false;
}

async function importAgent(
  operator: Caller,
  source: Source,
  install: Install,
  branch: Branch,
  dryRun: boolean,
): Promise<ImportedAgent> {
  const { name } = branch;
  const present = operator.team.agents.get(name);
  const dir = present?.dir ?? newDir(operator.team, install, name);
  const { settings, identity } = readProfile(source, branch);
  // Before the agent is added, which would give it the default one for good.
  if (identity) place(source, agentFile(dir, "identity.md"), identity, dryRun);
  if (!present && !dryRun) await addAgents(operator, { [name]: { ...settings, dir } });
  let notes = 0;
  for (const [i, kind] of readMemory(source, branch).entries()) {
    const file = path.join(agentFile(dir, "memory"), kind.name);
    if (!place(source, file, kind.text, dryRun)) continue;
    notes += kind.count;
    // A session loads the newest files that fit.
    const time = Date.now() / 1000 - i;
    if (!dryRun) fs.lutimesSync(file, time, time);
  }
  const manager = (present ?? settings).manager ?? false;
  return { name, renamedFrom: reservedNameOf(name), dir, source: branch.dir, manager, added: !present, notes };
}

function* batchesOf(items: object[]): Iterable<Buffer> {
  let batch: string[] = [];
  let size = 0;
  for (const [i, item] of items.entries()) {
    const json = JSON.stringify(item);
    batch.push(json);
    size += Buffer.byteLength(json);
    if (batch.length < BATCH_ITEMS && size < MAX_BODY && i < items.length - 1) continue;
    yield Buffer.from(`[${batch.join(",")}]`);
    [batch, size] = [[], 0];
  }
}

type ImportRule = typeof importRule | typeof importTodosRule;

async function deliver(
  operator: Caller,
  type: ImportRule["type"],
  items: object[],
  dryRun: boolean,
): Promise<Imported["mail"]> {
  let added = 0;
  for (const batch of batchesOf(items)) {
    const result = await tell<ImportRule>(operator, type, { dryRun }, [batch]);
    if (!("answer" in result))
      fail(
        `The import stopped after ${count(added, type === "import" ? "message" : "task")}: ${result.reason}. Run it again to go on.`,
      );
    added += result.answer;
  }
  return { added, known: items.length - added };
}

export async function importInstall(caller: Caller, dir: string, dryRun: boolean): Promise<Imported> {
  const root = realPath(dir, caller.cwd);
  if (!lstatIfExists(root)?.isDirectory()) refuse(`${root} is not a folder. Give the root of an AIPass install.`);
  const source = new Source();
  const install = readInstall(source, root);
  // An interrupted run may have left team.json ahead of the writer.
  await ping(caller);
  const operator = (): Caller => ({ ...caller, team: loadTeam(caller.team.root) });

  const agents: ImportedAgent[] = [];
  const branches: Branch[] = [];
  for (const branch of install.branches) {
    try {
      agents.push(await importAgent(operator(), source, install, branch, dryRun));
      branches.push(branch);
    } catch (error) {
      if (!(error instanceof AipassError) || error.code !== "refused") throw error;
      source.skip(branch.registry, error.message, `the agent ${branch.name}, with its memory and mailbox`);
    }
  }
  const mail = await deliver(operator(), "import", readMail(source, install, branches), dryRun);
  const todos = readTodos(source, root, branches);
  if (todos.length && isAwayFromHome(caller.team))
    source.skip(root, `tasks are kept on ${homeOf(caller.team)}. Import there`, count(todos.splice(0).length, "todo"));
  const tasks = await deliver(operator(), "task-import", todos, dryRun);
  for (const [name, reason] of Object.entries(LEFT_BEHIND)) {
    if (source.has(path.join(root, name))) source.skip(path.join(root, name), reason);
  }
  return { dryRun, agents, mail, tasks, skipped: source.skipped };
}
