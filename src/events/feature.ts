// A feature is rules and events. Rules read the state and return drafts; only `apply` changes the state.

import * as v from "valibot";
import { refuse } from "../base/errors";
import { DEFAULT_LIMIT } from "../base/limit";
import { oneLine } from "../base/text";
import type { Receipt, Request } from "../message/request";
import type { Session } from "../team/presence";
import type { Agent, Team } from "../team/team";
import type { Committed, Draft, Event } from "./event";

export type SqlValue = string | number | null;

export interface Db {
  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined;
  all<Row>(sql: string, ...values: SqlValue[]): Row[];
  run(sql: string, ...values: SqlValue[]): void;
}

/** What rules may know of the machine. */
export interface World {
  sessions(agent: string): Session[];
  /** Why a run of this agent can't be started. */
  obstacle(agent: Agent): string | undefined;
  /** The system's signature. */
  sign(bytes: Buffer): string;
  /** The team key's certificate for a public key. */
  certify(publicKey: string, principal: string): string;
  /** While another machine's agent is asking: what that machine sees of it. */
  asker?: { name: string; depth: number; bypass: boolean };
}

export interface Context {
  db: Db;
  team: Team;
  now: Date;
  world: World;
  /** A file in the audit. */
  blob(id: string): Buffer;
  /** A commit, as it was signed. */
  commit(id: string): Buffer;
}

/** Each event is applied at once, and committed with the rest of its transaction. */
export type Recorder = (drafts: Draft[], request?: Event["request"]) => Committed[];

/** What a service that runs beside the commit loop gets from the writer. */
export interface Writer {
  context(): Context;
  commit(decide: (context: Context) => Draft[]): void;
  transact<T>(work: (context: Context, record: Recorder) => T): T;
  /** Asks for another pass, and so for another tick. */
  lookAgain(): void;
  /** Has one member's outbox read again. */
  readOutbox(member: string): void;
  /** Decides another machine's request as if it had lain in that member's outbox. */
  serve(context: Context, record: Recorder, from: string, request: Request): Receipt;
  /** True, once, for a view file that the writer itself has just put in place. */
  justWrote(file: string): boolean;
  /** Sets or, with no text, clears a problem that `status` shows. */
  report(topic: string, problem?: string): void;
}

/** What runs beside the commit loop. */
export interface Service {
  /** Called after every pass. */
  tick(): void;
  /** The home machine's receipt for a request. None until it has come, when that member's outbox is read again. */
  askHome?(from: string, request: Request): Receipt | undefined;
}

/** A file that shows part of the state. With no text, it must not be there. */
export type ViewFile = BlobFile | FilePart | { path: string; text: string | null };

/** For a file that only grows. Each part has a fixed place in it, so writing one again does no harm. */
export interface FilePart {
  path: string;
  part: string;
  offset: number;
}

export interface BlobFile {
  path: string;
  /** Its content, in the audit. */
  blob: string;
  /** Where it lies in other states. */
  elsewhere?: string[];
  /** A folder on the same disk in which to stage it. */
  tempDir: string;
}

export interface EventKind<Data = unknown> {
  type: string;
  /** A line for `git log` and `aipass log`. */
  describe(data: Data, actor: string): string;
  apply?(db: Db, event: Committed<Data>): void;
  /** The files that this event bears on, as the state has them now. */
  views?(db: Db, root: string, event: Committed<Data>): ViewFile[];
}

export interface DefinedEvent<Data> extends EventKind<Data> {
  draft(actor: string, data: Data, extra?: Pick<Draft, "trailers" | "files">): Draft;
}

export function defineEvent<Data>(kind: EventKind<Data>): DefinedEvent<Data> {
  return { ...kind, draft: (actor, data, extra) => ({ type: kind.type, actor, data, ...extra }) };
}

/** A request, with what the writer knows of it. */
export interface Asked<Input = unknown> {
  id: string;
  /** The owner of the outbox that it lay in. */
  from: string;
  digest: string;
  /** Whether a client is there to read the receipt. */
  awaited: boolean;
  input: Input;
  parts: Buffer[];
}

export interface Rule<
  Schema extends v.GenericSchema = v.GenericSchema,
  Answer = unknown,
  Type extends string = string,
> {
  type: Type;
  schema: Schema;
  operatorOnly?: boolean;
  /** Where a team is on several machines, only the home machine decides it. */
  atHome?: boolean;
  /** Throws to refuse. A question has none. */
  decide?(context: Context, asked: Asked<v.InferOutput<Schema>>): Draft[];
  /** For the receipt. `events` are those that the request caused, now or when it was first seen. */
  answer(context: Context, asked: Asked<v.InferOutput<Schema>>, events: Committed[]): Answer;
  /** The messages that it sent or delivered. Other features add to the answer what those caused. */
  sent?(answer: Answer, events: Committed[]): SentMail[];
}

export interface SentMail {
  id?: string;
  /** The recipients for whom it waits for the operator. */
  held?: string[];
}

export function defineRule<Schema extends v.GenericSchema, Answer, Type extends string>(
  rule: Rule<Schema, Answer, Type>,
): Rule<Schema, Answer, Type> {
  return rule;
}

/** A column that says when something happened, and one for a deadline that was set then. */
export interface Timed {
  table: string;
  at: string;
  until?: string;
}

export interface Feature {
  /** Changing this SQL makes the next writer rebuild its state. */
  tables: string;
  events: EventKind[];
  rules: Rule[];
  /** Each stored time that is compared with the clock or with another. They move when the clock is set back. */
  times?: Timed[];
  /** The files that show those times. */
  timeViews?(db: Db, root: string): ViewFile[];
  /** Throws to refuse a request of any feature, once that has been decided. */
  admit?(context: Context, request: { type: string; from: string }, drafts: Draft[]): void;
  /** Fields to add to the answer of a rule that sent these messages. */
  addToAnswer?(db: Db, sent: SentMail[]): object | undefined;
  /** Fields to add to each new event. */
  stamp?(context: Context, draft: Draft): Pick<Event, "origin" | "relay"> | undefined;
  /** Applies other features' events to this one's tables. */
  follow?(db: Db, event: Committed): void;
  /** Further events that a new one calls for. They share its pack. Each is applied before the next is asked for. */
  react?(context: Context, event: Committed): Iterable<Draft>;
}

export function checkInput<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, input, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  return refuse(
    `${oneLine(v.getDotPath(issue) ?? "The request")}: ${issue.expected === "never" ? "there is no such field" : oneLine(issue.message, 200)}`,
  );
}

export const LimitSchema = v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(0)), DEFAULT_LIMIT);

/** 0 means no limit, which to SQLite is -1. */
export function sqlLimit(limit: number): number {
  return limit || -1;
}
