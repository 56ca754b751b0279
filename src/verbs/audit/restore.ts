// Brings a lost audit back from its mirror. It is fetched beside its place and renamed in, and nothing is deleted.

import fs from "node:fs";
import path from "node:path";
import { createAudit } from "../../audit/create";
import { fetchAll, MAIN, remoteOf } from "../../audit/mirror";
import { countCommits, git, masked, type Repository } from "../../audit/mirror-git";
import { holdsHistory, packFolder } from "../../audit/pack-folder";
import { fail, messageOf, misuse, refuse } from "../../base/errors";
import { listIfExists, realPath, syncPath, writeAtomic, writeMakingDirs } from "../../base/files";
import { oneLine } from "../../base/text";
import { type Place, requireOperator } from "../../client/caller";
import { stopWriter } from "../../client/control";
import { ping } from "../../client/link";
import { leave } from "../../client/outbox";
import { eventOf } from "../../events/event";
import { failedExit, runFiles } from "../../features/wake/run-files";
import { bringBackAudit } from "../../team/backup";
import { changesBetween } from "../../team/changes";
import { findRoot } from "../../team/find";
import { homeOf, isAwayFromHome } from "../../team/machines";
import { OPERATOR, SYSTEM } from "../../team/names";
import { machineFile, type TeamPaths, teamPaths } from "../../team/paths";
import { checkNotCopy } from "../../team/place";
import { loadTeam, readTeam, type Team, teamFrom } from "../../team/team";
import { init } from "../team/init";

const SILENCE_MS = 600_000;
const MAIL = ["--extended-regexp", "--grep=^Event: (mail|held)$"];
const LOST = failedExit("the team was restored from its mirror", true);

export interface Restored {
  team: string;
  root: string;
  /** Without its credentials. */
  mirror: string;
  /** The mirror's newest commit. */
  commit: string;
  messages: number;
  /** Always: wakes that were pending long ago must not start runs unasked. */
  paused: true;
  /** Where the audit that was here now lies. */
  movedAside: string | null;
  problems: string[];
}

/** Refuses unless the mirror has something to add, and all the mail of the audit that is here. */
async function checkReplaceable(paths: TeamPaths, fetched: Repository, head: string): Promise<void> {
  if (!fs.existsSync(packFolder(paths.git)) || !holdsHistory(paths.git)) return;
  // Quoted, as the variable is a list and a path may hold its separator.
  const env = {
    ...fetched.env,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(path.join(fetched.gitDir, "objects")),
  };
  const here: Repository = { ...fetched, gitDir: paths.git, env };
  const byHand = `To restore all the same, move ${path.dirname(paths.git)} away first.`;
  const [gained, mail, notices] = await Promise.all([
    countCommits(here, head, `^${MAIN}`),
    countCommits(here, ...MAIL, MAIN, `^${head}`),
    countCommits(here, ...MAIL, `--author=^${SYSTEM} `, MAIN, `^${head}`),
  ]).catch((error) => fail(`The audit here can't be read (${messageOf(error)}). Nothing was changed. ${byHand}`));
  // The writer's own notices, as of the very loss that is being mended, stay in the audit that is moved aside.
  const lost = mail - notices;
  if (lost) refuse(`The audit here holds mail that the mirror lacks (${lost}). Nothing was changed. ${byHand}`);
  if (!gained) refuse(`The audit here already holds all that the mirror does. Nothing was changed. ${byHand}`);
}

/** A writer starts any run that has neither ended nor left a result, even while wakes are paused. */
async function endRuns(staged: TeamPaths, fetched: Repository): Promise<void> {
  const log = await git(fetched, "log", "--reverse", "-z", "--format=%B", "-E", "--grep=^Event: run(-end)?$", MAIN);
  const open = new Set<string>();
  for (const message of log.split("\0").filter(Boolean)) {
    const { type, data } = eventOf("", message);
    const { id } = data as { id: string };
    if (type === "run") open.add(id);
    else open.delete(id);
  }
  for (const id of open) {
    if (!/^\w+$/.test(id)) fail("The mirror holds a run that no writer made. Nothing was changed.");
    writeMakingDirs(runFiles(staged, id).exit, JSON.stringify(LOST), { durable: true });
  }
}

/** The machine's name lay in the lost audit's folder. Without it, the writer would take every agent for its own. */
async function keepHome(staged: TeamPaths, fetched: Repository, team: Team): Promise<void> {
  const key = team.config.relay?.key;
  if (key && (await countCommits(fetched, "-F", "--all-match", "--grep=Event: team-key", `--grep=${key}`, MAIN)))
    writeMakingDirs(machineFile(staged), `${homeOf(team)}\n`, { durable: true });
}

/** Returns where the audit that was here went. */
function putInPlace(team: Team, fetched: Repository, config: string | undefined): string | null {
  const { paths } = team;
  const packs = packFolder(fetched.gitDir);
  for (const file of [...listIfExists(packs), "."]) syncPath(path.join(packs, file));
  for (const file of [MAIN, path.dirname(MAIN)]) syncPath(path.join(fetched.gitDir, file));
  const audit = path.dirname(paths.git);
  const aside = fs.existsSync(audit) ? `${audit}.before-${new Date().toISOString().replace(/\D/g, "")}` : null;
  if (aside) fs.renameSync(audit, aside);
  if (config !== undefined) {
    if (fs.existsSync(paths.config)) fs.copyFileSync(paths.config, `${aside ?? audit}.team.json`);
    writeAtomic(realPath(paths.config), config, { durable: true });
  }
  // Its witnesses, state and checkpoint speak of the audit that is being replaced.
  fs.rmSync(paths.run, { recursive: true, force: true });
  // A writer takes requests before it looks at wakes, so this holds from its first pass, whoever starts it.
  leave({ team, name: OPERATOR }, "pause", { paused: true });
  fs.renameSync(path.dirname(fetched.gitDir), audit);
  syncPath(paths.home);
  return aside;
}

function differenceNotes(present: Team | undefined, mirrored: Team, config: string): string[] {
  const differences = present?.agents.size ? changesBetween(present.file, mirrored.file) : [];
  if (!differences.length) return [];
  const kept = `${mirrored.paths.config}.mirror`;
  writeAtomic(kept, config);
  const keys = oneLine(differences.map(({ key }) => key.join(".")).join(", "), 300);
  return [`The team.json here stays, but differs from the mirror's in ${keys}. That one is in ${kept}.`];
}

/** `url` is team.json's `audit.mirror` unless given. */
export async function restore(place: Place, url?: string): Promise<Restored> {
  requireOperator(place);
  const cwd = realPath(path.resolve(place.cwd));
  const root = findRoot(cwd, place.env) ?? cwd;
  const paths = teamPaths(root);
  checkNotCopy(root);
  const present = fs.existsSync(paths.config) ? readTeam(root) : undefined;
  if (present && isAwayFromHome(present))
    refuse(
      `Only the home machine, ${homeOf(present)}, has a mirror. To start this one anew, run \`aipass machine join ${present.machine}\` in a fresh clone.`,
    );
  const source =
    url ||
    present?.config.audit?.mirror ||
    misuse("No team.json here names a mirror. Give its URL: aipass restore URL");
  const remote = remoteOf(source, url ? cwd : root, place.env);
  const mirror = masked(remote);

  const incoming = path.join(paths.home, "audit.incoming");
  const fetched: Repository = { gitDir: path.join(incoming, ".git"), env: place.env, silenceMs: SILENCE_MS };
  const notes: string[] = [];
  let result: Pick<Restored, "commit" | "messages" | "movedAside">;
  try {
    fs.rmSync(incoming, { recursive: true, force: true });
    await createAudit(fetched.gitDir);
    const unusable = (error: unknown): never =>
      fail(`Can't get an audit from ${mirror}: ${messageOf(error)}. Nothing was changed.`);
    const commit = await fetchAll(fetched, remote).catch(unusable);
    const config = await git(fetched, "cat-file", "blob", `${MAIN}:team.json`).catch(unusable);
    const team = teamFrom(root, JSON.parse(config));
    const messages = await countCommits(fetched, "--grep=^Event: mail$", MAIN);
    const staged: TeamPaths = { ...paths, local: path.join(fetched.gitDir, path.basename(paths.local)) };
    await endRuns(staged, fetched);
    await keepHome(staged, fetched, team);
    const replaceable = (): Promise<void> => checkReplaceable(paths, fetched, commit);
    // The backup in the project's .git may have mail that had yet to be pushed.
    if (bringBackAudit(root) && (await replaceable().catch(() => true))) {
      leave({ team, name: OPERATOR }, "pause", { paused: true });
      notes.push("The audit and the keys came from their backup in the project's .git, as the mirror has no more.");
      result = { commit, messages, movedAside: null };
    } else {
      await replaceable();
      // Again, for mail that came meanwhile.
      if ((await stopWriter(team)).stopped) await replaceable();
      notes.push(...differenceNotes(present, team, config));
      // The team.json of a bare `init` would remove every agent.
      result = { commit, messages, movedAside: putInPlace(team, fetched, present?.agents.size ? undefined : config) };
    }
  } finally {
    fs.rmSync(incoming, { recursive: true, force: true });
    if (fs.existsSync(paths.home) && !listIfExists(paths.home).length) fs.rmdirSync(paths.home);
  }

  const alreadyFetched = async (): Promise<void> => {};
  const { problems } = await init({ ...place, cwd: root }, {}, alreadyFetched).catch((error) =>
    fail(`The audit is restored, but the team isn't set up: ${messageOf(error)} Run \`aipass init\` to finish.`),
  );
  const team = loadTeam(root);
  // That writer started before it was known which variables the team names.
  if (team.config.env.length) {
    await stopWriter(team);
    await ping({ ...place, team, name: OPERATOR });
  }
  return { team: team.config.name, root, mirror, ...result, paused: true, problems: [...notes, ...problems] };
}
