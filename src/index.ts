/// <reference types="node" preserve="true" />

import type { Limited } from "./base/limit";
import { upTo } from "./base/limit";
import { allow } from "./client/allow";
import * as answering from "./client/answering";
import { type Caller, callerAt, operatorAt, type Place, teamAt } from "./client/caller";
import { startWriter, stopWriter } from "./client/control";
import * as keys from "./client/keys";
import type { LogEntry } from "./events/log";
import type { Found } from "./features/mail/finding";
import type { Decided, Held } from "./features/mail/holding";
import type { ReportEntry } from "./features/mail/reports";
import type { WakeReport } from "./features/mail/send";
import type { RunEntry } from "./features/wake/rules";
import type { ErrorEntry } from "./features/watch/store";
import { type ImportVerbs, importVerbs } from "./library/importing";
import { type KnowledgeVerbs, knowledgeVerbs } from "./library/knowledge";
import { type MachineVerbs, machineVerbs } from "./library/machines";
import { type MonitorVerbs, monitorVerbs } from "./library/monitor";
import { type PackVerbs, packVerbs } from "./library/packs";
import { type TaskVerbs, taskVerbs } from "./library/tasks";
import type { Entry, Message, SentEntry } from "./message/entry";
import type { Change } from "./team/changes";
import type { AgentSettings } from "./team/config";
import type { Grant } from "./team/grants";
import type { Agent } from "./team/team";
import { type Repaired, repair } from "./verbs/audit/repair";
import { type Restored, restore } from "./verbs/audit/restore";
import type { Verdict } from "./verbs/audit/verify";
import { verify } from "./verbs/audit/verify";
import { type AskOptions, askTeammate } from "./verbs/mail/asking";
import * as reading from "./verbs/mail/read";
import * as reporting from "./verbs/mail/report-form";
import * as finding from "./verbs/mail/search";
import * as sending from "./verbs/mail/send";
import { type WaitOptions, wait } from "./verbs/mail/waiting";
import { addAgent, removeAgent, setAgent, setSetting } from "./verbs/team/agents";
import { type Diagnosis, doctor } from "./verbs/team/doctor";
import { acceptPending, type Initialised, type InitOptions, init, uninstall } from "./verbs/team/init";
import { getSetting } from "./verbs/team/settings";
import type { Status } from "./verbs/team/status";
import { type Contact, contacts, type Identity, status, whoami } from "./verbs/team/status";
import * as running from "./verbs/wake/runs";
import * as errors from "./verbs/watch/errors";

export { AipassError } from "./base/errors";
export type { Lesson } from "./features/knowledge/lesson";
export type { FeedEntry, Need } from "./features/monitor/entry";
export type { Lock } from "./features/tasks/locks";
export type { Task, TaskDetails } from "./features/tasks/task";
export type { Next } from "./features/wake/next";
export type { Machine } from "./team/machines";
export type { Imported } from "./verbs/import/import";
export type { Closed, InboxOptions } from "./verbs/mail/read";
export type { Report } from "./verbs/mail/report-form";
export type { Dispatch, Email, Reply, Sent } from "./verbs/mail/send";
export type { Digest } from "./verbs/monitor/digest";
export type {
  Agent,
  AgentSettings,
  Contact,
  Entry,
  ErrorEntry,
  Found,
  Held,
  Identity,
  LogEntry,
  Message,
  ReportEntry,
  RunEntry,
  SentEntry,
  Status,
  Verdict,
  WaitOptions,
  WakeReport,
};

/** Where to call from. As for the command line, that decides the team and who is calling. */
export interface OpenOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
}

/** The command line's verbs. Each gives what `--json` prints, or rejects with an `AipassError`. */
export interface Team extends TaskVerbs, KnowledgeVerbs, PackVerbs, ImportVerbs, MonitorVerbs, MachineVerbs {
  whoami(): Promise<Identity>;
  contacts(): Promise<Contact[]>;
  status(): Promise<Status>;
  email(mail: sending.Email): Promise<sending.Sent>;
  dispatch(mail: sending.Dispatch): Promise<sending.Sent>;
  ask(agent: string, question: string, options?: Pick<AskOptions, "timeout">): Promise<Message>;
  reply(id: string, reply: string | sending.Reply): Promise<sending.Sent>;
  inbox(options?: reading.InboxOptions): Promise<Entry[]>;
  view(id: string): Promise<Message>;
  close(...ids: string[]): Promise<reading.Closed>;
  sent(options?: { limit?: number }): Promise<SentEntry[]>;
  thread(id: string): Promise<Message[]>;
  wait(options?: WaitOptions): Promise<Message>;
  /** Each term must occur; one with spaces is a phrase. */
  search(terms: string | string[], options?: finding.SearchOptions): Promise<Found[]>;
  log(options?: finding.LogOptions): Promise<LogEntry[]>;
  bug(report: reporting.Report): Promise<sending.Sent>;
  brief(report: reporting.Report): Promise<sending.Sent>;
  pushback(id: string, question: string): Promise<answering.Answered>;
  /** `close` with `--fixed`, `--wontfix` or `--duplicate`. */
  resolve(id: string, how: Parameters<typeof answering.resolve>[2]): Promise<answering.Answered>;
  bugs(options?: reporting.BugsOptions): Promise<ReportEntry[]>;
  owner(path: string): Promise<reporting.Ownership>;
  errors: {
    watch(agent: string, ...globs: string[]): Promise<errors.Watching>;
    unwatch(agent: string): Promise<errors.Watching>;
    report(text: string, options?: { agent?: string }): Promise<errors.Reported>;
    list(options?: { owner?: string; limit?: number }): Promise<ErrorEntry[]>;
    show(id: string): Promise<ErrorEntry>;
    mute(id: string): Promise<ErrorEntry>;
    unmute(id: string): Promise<ErrorEntry>;
    resolve(id: string): Promise<ErrorEntry>;
  };
  runs(options?: running.RunsOptions): Promise<RunEntry[]>;
  pause(): Promise<running.Pause>;
  resume(): Promise<running.Pause>;
  stop(agent: string): Promise<running.Stopped>;
  /** With an id, a list of that one message, with its whole body. */
  held(options?: { id?: string } & Limited): Promise<Held[]>;
  approve(id: string, options?: { always?: boolean }): Promise<Decided & { wake?: WakeReport[] }>;
  reject(id: string, reason?: string): Promise<Decided>;
  allow(agent: string, path: string, options?: { seconds?: number }): Promise<Grant>;
  verify(options?: { full?: boolean }): Promise<Verdict>;
  repair(): Promise<Repaired>;
  keys: {
    list(): ReturnType<typeof keys.listKeys>;
    rotate(member: string): ReturnType<typeof keys.rotateKey>;
    revoke(member: string): ReturnType<typeof keys.revokeKey>;
    accept(): ReturnType<typeof keys.acceptKeys>;
  };
  doctor(options?: { fix?: boolean }): Promise<Diagnosis>;
  uninstall(): Promise<{ files: string[] }>;
  agent: {
    add(name: string, settings?: AgentSettings): Promise<Agent>;
    list(): Promise<Agent[]>;
    set(name: string, settings: AgentSettings): Promise<Agent>;
    remove(name: string): Promise<Agent>;
  };
  config: {
    get(key?: string): Promise<unknown>;
    /** `undefined` puts the default back. */
    set(key: string, value: unknown): Promise<unknown>;
    accept(): Promise<Change[]>;
  };
  writer: {
    start(): Promise<{ pid: number; started: boolean }>;
    stop(): Promise<{ stopped: number | null }>;
  };
}

function placeOf(options: string | OpenOptions): Place {
  const { cwd = process.cwd(), env = process.env }: OpenOptions =
    typeof options === "string" ? { cwd: options } : options;
  return { cwd, env };
}

/** Opens the team that a directory belongs to. Throws if there is none. */
export function openTeam(options: string | OpenOptions = {}): Team {
  const place = placeOf(options);
  teamAt(place);
  const me = (): Caller => callerAt(place);
  const operator = (): Caller => operatorAt(place);
  const callers = { place, me, operator };
  return {
    ...taskVerbs(callers),
    ...knowledgeVerbs(callers),
    ...packVerbs(callers),
    ...importVerbs(callers),
    ...machineVerbs(callers),
    ...monitorVerbs(callers),
    whoami: async () => whoami(me()),
    contacts: async () => contacts(teamAt(place)),
    status: async () => status(teamAt(place)),
    email: async (mail) => sending.email(me(), mail),
    dispatch: async (mail) => sending.dispatch(me(), mail),
    ask: async (agent, question, options = {}) => askTeammate(me(), agent, question, options),
    reply: async (id, reply) => sending.reply(me(), id, typeof reply === "string" ? { body: reply } : reply),
    inbox: async (query = {}) => (await reading.inbox(me(), query)).entries,
    view: async (id) => reading.view(me(), id),
    close: async (...ids) => reading.close(me(), ids),
    sent: async (query) => reading.sent(me(), query?.limit),
    thread: async (id) => reading.thread(me(), id),
    wait: async (query = {}) => wait(me(), query),
    search: async (terms, query = {}) =>
      finding.topMatches(await finding.search(me(), [terms].flat(), query), query.limit),
    log: async (query = {}) => finding.log(me(), query),
    bug: async (report) => reporting.file(me(), "bug", report),
    brief: async (report) => reporting.file(me(), "brief", report),
    pushback: async (id, question) => answering.pushback(me(), id, question),
    resolve: async (id, how) => answering.resolve(me(), id, how),
    bugs: async (query = {}) => reporting.bugs(me(), query),
    owner: async (path) => reporting.owner(teamAt(place), place, path),
    errors: {
      watch: async (agent, ...globs) => errors.watchLogs(operator(), agent, globs),
      unwatch: async (agent) => errors.unwatchLogs(operator(), agent),
      report: async (text, options) => errors.reportError(me(), Buffer.from(text), options?.agent),
      list: async (query = {}) => errors.listErrors(me(), query),
      show: async (id) => errors.showError(me(), id),
      mute: async (id) => errors.stepError(me(), id, "mute"),
      unmute: async (id) => errors.stepError(me(), id, "unmute"),
      resolve: async (id) => errors.stepError(me(), id, "resolve"),
    },
    runs: async (query = {}) => running.runs(me(), query),
    pause: async () => running.pause(operator(), true),
    resume: async () => running.pause(operator(), false),
    stop: async (agent) => running.stop(operator(), agent),
    held: async (options) => upTo(await running.held(operator(), options?.id), options?.limit),
    approve: async (id, options) => running.approve(operator(), id, options?.always ?? false),
    reject: async (id, reason) => running.reject(operator(), id, reason),
    allow: async (agent, path, options) => allow(operator(), agent, path, options?.seconds),
    verify: async (options) => verify(teamAt(place), { full: options?.full }),
    repair: async () => repair(operator()),
    keys: {
      list: async () => keys.listKeys(me()),
      rotate: async (member) => keys.rotateKey(operator(), member),
      revoke: async (member) => keys.revokeKey(operator(), member),
      accept: async () => keys.acceptKeys(operator()),
    },
    doctor: async (options) => doctor(place, options?.fix ?? false),
    uninstall: async () => uninstall(operator()),
    agent: {
      add: async (name, settings = {}) => addAgent(operator(), name, settings),
      list: async () => [...teamAt(place).agents.values()],
      set: async (name, settings) => setAgent(operator(), name, settings),
      remove: async (name) => removeAgent(operator(), name),
    },
    config: {
      get: async (key) => getSetting(teamAt(place), key),
      set: async (key, value) => setSetting(operator(), key, value),
      accept: async () => acceptPending(operator()),
    },
    writer: {
      start: async () => startWriter(me()),
      stop: async () => stopWriter(operator().team),
    },
  };
}

/** `aipass init`. */
export function initTeam(options: OpenOptions & InitOptions = {}): Promise<Initialised> {
  return init(placeOf(options), options);
}

/** `aipass restore`. */
export function restoreTeam(options: OpenOptions & { url?: string } = {}): Promise<Restored> {
  return restore(placeOf(options), options.url);
}
