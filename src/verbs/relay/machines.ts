// Setting a team up on several machines.

import path from "node:path";
import * as v from "valibot";
import { fail, misuse, refuse } from "../../base/errors";
import { readIfExists, removeFile, writeAtomic } from "../../base/files";
import { elapsed, sleep } from "../../base/process";
import { decodeText, oneLine } from "../../base/text";
import { type Caller, operatorAt, type Place } from "../../client/caller";
import { stopWriter } from "../../client/control";
import { ask, ping } from "../../client/link";
import type { Approved, approveRule, ownKeyRule } from "../../features/relay/machine-list";
import { MachineNameSchema } from "../../team/config";
import {
  type Access,
  accessFile,
  CONNECTING,
  homeOf,
  isAwayFromHome,
  type Machine,
  machineBoard,
  machineBoardFile,
} from "../../team/machines";
import { normalName, OPERATOR } from "../../team/names";
import { machineFile } from "../../team/paths";
import { checkNotCopy } from "../../team/place";
import { loadTeam, pendingChanges, readTeam, type Team } from "../../team/team";
import type { InputOf } from "../fields";
import * as field from "../fields";
import { setUpFolders } from "../team/agent-folders";
import { init } from "../team/init";
import { accept, editTeam } from "../team/settings";

/** What NATS asks for. Each but `user` is the path of a file, which is copied into the keys folder. */
export const accessFields = {
  creds: field.text("--creds <file>", "NATS credentials"),
  tokenFile: field.text("--token-file <file>", "holds a NATS token"),
  user: field.text("--user <name>", "a NATS user"),
  passwordFile: field.text("--password-file <file>", "holds that user's password"),
  ca: field.text("--ca <file>", "the authority for the server's TLS certificate"),
  cert: field.text("--cert <file>", "this machine's TLS certificate"),
  certKey: field.text("--cert-key <file>", "its private key"),
};

export type AccessOptions = InputOf<typeof accessFields>;

export interface SetUp extends Approved {
  /** Why there is no link to the relay; null if there is one. */
  down: string | null;
  problems: string[];
}

export interface Joined extends SetUp {
  home: string;
  /** For `machine approve` on the home machine. It holds nothing secret. */
  request: string;
}

function machineName(typed: string): string {
  const result = v.safeParse(MachineNameSchema, normalName(typed));
  return result.success ? result.output : refuse(`A machine's name ${result.issues[0].message}.`);
}

/** None if nothing is given, and then what was given before stays. */
function accessOf({ cwd }: Place, { user, ...files }: AccessOptions): Access | undefined {
  const read = (file: string | undefined): string | undefined => {
    if (file === undefined) return undefined;
    const bytes =
      readIfExists(path.resolve(cwd, file)) ?? refuse(`There is no file ${oneLine(file, 300)}. Nothing was changed.`);
    return (
      decodeText(bytes)?.replaceAll("\r\n", "\n") ?? refuse(`${oneLine(file, 300)} is not text. Nothing was changed.`)
    );
  };
  if (!user !== !files.passwordFile) misuse("Give --user and --password-file together.");
  if (!files.cert !== !files.certKey) misuse("Give --cert and --cert-key together.");
  if ([files.creds, files.tokenFile, user].filter(Boolean).length > 1)
    misuse("Give one of --creds, --token-file and --user.");
  const access = {
    creds: read(files.creds),
    token: read(files.tokenFile)?.trim(),
    user,
    password: read(files.passwordFile)?.replace(/\n$/, ""),
    ca: read(files.ca),
    cert: read(files.cert),
    key: read(files.certKey),
  };
  return Object.values(access).some(Boolean) ? access : undefined;
}

function checkKeepsName({ paths }: Team, name: string): void {
  const known = readIfExists(machineFile(paths))?.toString().trim();
  if (known && known !== name)
    refuse(`This machine is already ${known}, and can't change its name. Use a fresh clone.`);
}

/** The writer reads the machine's name and its access only when it starts. */
async function restartAs(operator: Caller, name: string, access: Access | undefined): Promise<void> {
  const { paths } = operator.team;
  if (access) writeAtomic(accessFile(paths), JSON.stringify(access), { mode: 0o600, durable: true });
  writeAtomic(machineFile(paths), `${name}\n`, { durable: true });
  await stopWriter(operator.team);
  removeFile(machineBoardFile(paths));
  await ping(operator);
}

/** Once the writer has tried the relay. */
export async function linkOf({ root }: Team): Promise<string | null> {
  for (const until = elapsed() + 15_000; ; await sleep(50)) {
    const { down, machines } = machineBoard(loadTeam(root));
    if ((machines.length && down !== CONNECTING) || elapsed() > until) return down;
  }
}

/** Makes this the machine that holds the team key. Safe to repeat, as for a new URL or new credentials. */
export async function makeHomeMachine(
  operator: Caller,
  typed: string,
  options: AccessOptions & { url?: string },
): Promise<SetUp> {
  const { url = operator.team.config.relay?.url, ...given } = options;
  const [name, access] = [machineName(typed), accessOf(operator, given)];
  checkNotCopy(operator.team.root);
  if (isAwayFromHome(operator.team))
    refuse(`The home machine is ${homeOf(operator.team)}, and this one has joined it.`);
  checkKeepsName(operator.team, name);
  if (!url) misuse("Give the NATS server's address, as in --url nats://build.example:4222");
  const { key, fingerprint } = await ask<typeof ownKeyRule>(operator, "machine-key", {});
  const changes = Object.entries({ url, home: name, key }).map(([field, value]) => ({ key: ["relay", field], value }));
  await editTeam(
    operator,
    () => changes,
    () => writeAtomic(machineFile(operator.team.paths), `${name}\n`),
  );
  await restartAs(operator, name, access);
  return { name, fingerprint, problems: setUpFolders(loadTeam(operator.team.root)), down: await linkOf(operator.team) };
}

/** In a clone that has the home machine's team.json. Safe to repeat. */
export async function join(place: Place, typed: string, options: AccessOptions): Promise<Joined> {
  const [name, access] = [machineName(typed), accessOf(place, options)];
  const asWritten = readTeam(operatorAt(place).team.root);
  const { root, config } = asWritten;
  checkNotCopy(root);
  const { home, url, key: homeKey } = config.relay ?? {};
  if (!home || !url || !homeKey)
    fail("team.json names no relay. Run `aipass machine home` on the home machine, then bring its team.json here.");
  if (name === home) refuse(`${name} is the home machine. Give this one another name.`);
  checkKeepsName(asWritten, name);
  const operator = (): Caller => ({ ...place, team: loadTeam(root), name: OPERATOR });
  // Before any agent is set up, since most belong elsewhere.
  const { problems } = await init({ ...place, cwd: root }, {}, async () => {
    await restartAs(operator(), name, access);
    await accept(
      operator(),
      pendingChanges(readTeam(root)).filter(({ key }) => key[0] === "relay" || key[2] === "host"),
    );
  });
  const { key, fingerprint } = await ask<typeof ownKeyRule>(operator(), "machine-key", {});
  const request = [config.name, name, key.split(" ")[1]].join(":");
  const own = problems.filter((problem) => !/ is not approved yet|^The relay at /.test(problem));
  return { name, home, fingerprint, request, problems: own, down: await linkOf(operator().team) };
}

export function approveMachine(operator: Caller, request: string): Promise<Approved> {
  const [, team, name, key] = /^([^:]+):([^:]+):(AAAA[\w+/]{64})$/.exec(request.trim()) ?? [];
  if (!team || !name) refuse("That is not a whole request. Copy it from the output of `aipass machine join`.");
  return ask<typeof approveRule>(operator, "machine-approve", { team, name, key: `ssh-ed25519 ${key}` });
}

export function listMachines(team: Team): Machine[] {
  return machineBoard(team).machines;
}
