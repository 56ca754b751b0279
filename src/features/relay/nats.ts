// The entry of dist/relay.js: carries envelopes over NATS, and trusts nothing in them. A team on one machine never loads it.

import {
  AckPolicy,
  type Consumer,
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  type JsMsg,
  jetstreamManager,
  RetentionPolicy,
  StorageType,
} from "@nats-io/jetstream";
import {
  connect,
  credsAuthenticator,
  headers,
  type NatsConnection,
  nanos,
  ProtocolError,
} from "@nats-io/transport-node";
import { errorCode } from "../../base/files";
import type { Access } from "../../team/machines";
import type { NameCheck } from "./name-check";
import { refusalOf } from "./refusals";

const PART = "Aipass-Part";
/** Marks each part, so that one without it can be erased unread. */
const SEALED = "Aipass-Sealed";
/** Of the server's largest payload, what is left for the headers. */
const HEADROOM = 1024;
const PATIENCE_MS = 10_000;
/** How long another writer of this machine gets to answer, and how often it is asked. With none, the server says so at once. */
const [CLAIM_WAIT_MS, CLAIM_EVERY_MS] = [1000, 5000];
const MIB = 1024 * 1024;
/** For an account that requires a size. It holds several of the largest envelopes. */
const STREAM_BYTES = 256 * MIB;
/** JetStream's codes: the account requires a size; the size is more than it has left, or than it allows one stream. */
const [SIZE_REQUIRED, TOO_LARGE] = [10113, [10047, 10122]];

export interface LinkOptions {
  url: string;
  access: Access;
  team: string;
  machine: string;
  /** A larger envelope is not kept. */
  maxBytes: number;
  nameCheck: NameCheck;
  /** No bytes if it was too large. It is acknowledged once this has resolved, and the answer was offered to the stream. */
  onEnvelope(from: string, bytes: Buffer | undefined): Promise<{ to: string; bytes: Buffer } | undefined>;
  /** Its answer goes through the stream. */
  onBeat(bytes: Buffer): Promise<{ to: string; bytes: Buffer } | undefined>;
  onRequest(bytes: Buffer): Promise<Buffer | undefined>;
}

/** One connection. It doesn't reconnect: its owner opens another. */
export interface Link {
  /** Resolves once the stream holds it, or with the reason why the stream won't, such as that it is full. */
  publish(to: string, bytes: Buffer): Promise<string | undefined>;
  /** Whether the stream holds anything that is on its way between this machine and that one. */
  carries(other: string): Promise<boolean>;
  beat(to: string, bytes: Buffer): void;
  request(to: string, bytes: Buffer): Promise<Buffer>;
  /** The most that a beat, a request or its answer may hold. */
  room: number;
  /** Rejects when the link fails. */
  ended: Promise<never>;
  /** Ends it, for this cause. */
  fail(error: unknown): void;
  close(): void;
}

function dial(url: string, { creds, token, user, password, ca, cert, key }: Access): Promise<NatsConnection> {
  // Without `host`, the client checks an IP address's certificate against the name "localhost".
  const tls = { ca, cert, key, host: url.replace(/^\w+:\/\/\[?|\]?(:\d+)?$/g, "") };
  return connect({
    servers: url,
    name: "aipass-mail",
    reconnect: false,
    noEcho: true,
    // The client's own look-up asks DNS, and would overrule the hosts file.
    resolve: false,
    timeout: PATIENCE_MS,
    pingInterval: PATIENCE_MS,
    tls: url.startsWith("tls:") || ca || cert ? tls : undefined,
    ...(creds ? { authenticator: credsAuthenticator(Buffer.from(creds)) } : { token, user, pass: password }),
  }).catch((error) => {
    // The server's reason is lost when it hangs up while the client still writes.
    const hungUp = new ProtocolError("the server hung up at once, as it does at its limit of connections");
    throw errorCode(error) === "EPIPE" ? hungUp : error;
  });
}

/** Rejects when it closes, or at a refusal that answers no request, as of a subscription: that would pass for silence. */
async function watchForFailure(nats: NatsConnection): Promise<never> {
  for await (const status of nats.status()) if (status.type === "error") throw status.error;
  throw (await nats.closed()) ?? new Error("the connection was closed");
}

function unlessAbsent<T>(asked: Promise<T>): Promise<T | undefined> {
  const absent: number[] = [JetStreamApiCodes.StreamNotFound, JetStreamApiCodes.ConsumerNotFound];
  return asked.catch((error) =>
    error instanceof JetStreamApiError && absent.includes(error.code) ? undefined : Promise.reject(error),
  );
}

/** Takes this machine's name, or rejects. Returns the check, for repeating. */
async function reserveName(nats: NatsConnection, subject: string, nameCheck: NameCheck): Promise<() => Promise<void>> {
  // Before asking, so that of two that start together, at least one finds the other.
  nats.subscribe(subject, {
    callback(error, message) {
      const answer = error ? undefined : nameCheck.answer(message.string());
      if (answer) message.respond(answer);
    },
  });
  const ask = (question: string): Promise<Buffer | undefined> =>
    nats.request(subject, question, { timeout: CLAIM_WAIT_MS }).then(
      ({ data }) => Buffer.from(data),
      () => undefined,
    );
  await nameCheck.check(ask);
  return () => nameCheck.check(ask);
}

/** Overwrites the plain text that 0.1.0 left waiting. Its senders have no receipt for it, and so send it again. */
async function eraseUnsealed(manager: JetStreamManager, stream: string, prefix: string): Promise<void> {
  const { state } = await manager.streams.info(stream, { subjects_filter: `${prefix}.to.*.*` });
  for (const subject of Object.keys(state.subjects ?? {})) {
    for (;;) {
      const last = await manager.streams.getMessage(stream, { last_by_subj: subject });
      if (!last || last.header?.has(SEALED)) break;
      // Its recipient may just have taken it, or the stream may forbid this. It then goes when it is acknowledged.
      const erased = await manager.streams
        .deleteMessage(stream, last.seq, true)
        .catch((error) => (error instanceof JetStreamApiError ? false : Promise.reject(error)));
      if (!erased) break;
    }
  }
}

/** With no size, unless the account requires one; and then halving it until the account has room. */
async function addStream(manager: JetStreamManager, name: string, prefix: string, size?: number): Promise<void> {
  // When it is full, it turns down what is new, and drops nothing.
  const kept = { retention: RetentionPolicy.Workqueue, storage: StorageType.File, discard: DiscardPolicy.New };
  try {
    await manager.streams.add({ name, subjects: [`${prefix}.to.*.*`], max_bytes: size ?? -1, ...kept });
  } catch (error) {
    const code = error instanceof JetStreamApiError ? error.code : 0;
    if (!size && code === SIZE_REQUIRED) return addStream(manager, name, prefix, STREAM_BYTES);
    if (size && size > MIB && TOO_LARGE.includes(code)) return addStream(manager, name, prefix, size / 2);
    throw error;
  }
}

/** The first parts of an envelope that doesn't fit would fill the stream, and hold up the mail of every machine. */
async function lackOfRoom(manager: JetStreamManager, stream: string, needed: number): Promise<string | undefined> {
  const { config, state } = await manager.streams.info(stream);
  if (config.max_bytes <= 0 || state.bytes + needed <= config.max_bytes) return undefined;
  const [size, limit] = [state.bytes + needed, config.max_bytes].map((bytes) => Math.ceil(bytes / MIB));
  return `the next message would take the stream to ${size} MiB, past its limit of ${limit} MiB. Raise that: nats stream edit ${stream} --max-bytes SIZE`;
}

async function prepareStream(
  manager: JetStreamManager,
  stream: string,
  prefix: string,
  machine: string,
): Promise<void> {
  // One that exists is left as its administrator has it.
  if (!(await unlessAbsent(manager.streams.info(stream)))) await addStream(manager, stream, prefix);
  await eraseUnsealed(manager, stream, prefix);
  const consumer = await unlessAbsent(manager.consumers.info(stream, machine));
  if (consumer && !consumer.num_ack_pending && !consumer.num_waiting) return;
  // What an earlier link left unacknowledged would come again only after what follows it. A new consumer keeps the order,
  // and gives nothing to a writer that is suspended or cut off.
  if (consumer) await manager.consumers.delete(stream, machine);
  await manager.consumers.add(stream, {
    durable_name: machine,
    filter_subject: `${prefix}.to.${machine}.*`,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(60_000),
  });
}

/** `consume` would ask for more as soon as these had come, and so hold a whole backlog in memory until it timed out. */
async function* messagesOf(consumer: Consumer): AsyncIterable<JsMsg> {
  for (;;) yield* await consumer.fetch({ max_messages: 16 });
}

/** An envelope may be larger than a message, and then comes in numbered parts. */
async function receive(messages: AsyncIterable<JsMsg>, options: LinkOptions, link: Link): Promise<void> {
  const begun = new Map<string, { parts: JsMsg[]; size: number }>();
  for await (const message of messages) {
    const from = message.subject.split(".").at(-1) ?? "";
    const [index, count] = (message.headers?.get(PART) || "1/1").split("/").map(Number);
    const { parts, size: before } = begun.get(from) ?? { parts: [], size: 0 };
    const follows = index === parts.length + 1;
    begun.delete(from);
    // Its sender broke off, and will send it again.
    if (!follows) for (const part of parts.splice(0)) part.term();
    if (!follows && index !== 1) {
      message.term();
      continue;
    }
    parts.push(message);
    const size = (follows ? before : 0) + message.data.length + HEADROOM;
    const held = [...begun.values()].reduce((sum, other) => sum + other.size, 0);
    const fits = size <= options.maxBytes && held <= 4 * options.maxBytes;
    if (fits && index !== count) {
      begun.set(from, { parts, size });
      for (const part of parts) part.working();
      continue;
    }
    const answer = await options.onEnvelope(from, fits ? Buffer.concat(parts.map(({ data }) => data)) : undefined);
    // A full stream takes no receipt until this has left it. The sender then asks again, by sending the same commits.
    const refused = answer && (await link.publish(answer.to, answer.bytes));
    for (const part of parts) await (refused ? part.ackAck() : part.ack());
    if (refused) await link.publish(answer.to, answer.bytes);
  }
}

async function linkOver(nats: NatsConnection, options: LinkOptions): Promise<Link> {
  const { machine } = options;
  const team = options.team.replaceAll(".", "_");
  const [stream, prefix] = [`aipass-${team}`, `aipass.${team}`];
  const checkName = await reserveName(nats, `${prefix}.claim.${machine}`, options.nameCheck);
  const manager = await jetstreamManager(nats, { timeout: PATIENCE_MS });
  await prepareStream(manager, stream, prefix, machine);
  const streams = manager.jetstream();
  const consumer = await streams.consumers.get(stream, machine);
  const room = Math.min(nats.info?.max_payload ?? 0, 1 << 20) - HEADROOM;
  let fail: (error: unknown) => void = () => {};
  // One at a time, or two envelopes' parts would mix.
  let turn: Promise<unknown> = Promise.resolve();
  const publish = async (to: string, bytes: Buffer): Promise<string | undefined> => {
    const count = Math.ceil(bytes.length / room);
    const lack = count > 1 && (await lackOfRoom(manager, stream, bytes.length + count * HEADROOM));
    if (lack) return lack;
    for (let i = 0; i < count; i++) {
      const head = headers();
      head.set(PART, `${i + 1}/${count}`);
      head.set(SEALED, "age");
      await streams.publish(`${prefix}.to.${to}.${machine}`, bytes.subarray(i * room, (i + 1) * room), {
        headers: head,
      });
    }
    return undefined;
  };
  const link: Link = {
    room,
    close: () => void nats.close().catch(() => {}),
    fail: (error) => fail(error),
    ended: new Promise((_, reject) => {
      fail = reject;
    }),
    publish(to, bytes) {
      const published = turn
        .then(() => publish(to, bytes))
        .catch((error) =>
          error instanceof JetStreamApiError ? (refusalOf(error) ?? error.message) : Promise.reject(error),
        );
      turn = published.catch(fail);
      return published;
    },
    async carries(other) {
      const { state } = await manager.streams.info(stream, { subjects_filter: `${prefix}.to.*.*` });
      return [`${other}.${machine}`, `${machine}.${other}`].some((way) => state.subjects?.[`${prefix}.to.${way}`]);
    },
    beat: (to, bytes) => nats.publish(`${prefix}.beat.${to}`, bytes),
    request: async (to, bytes) =>
      Buffer.from((await nats.request(`${prefix}.ask.${to}`, bytes, { timeout: PATIENCE_MS })).data),
  };
  // The second is where a machine that is not yet upgraded shows itself.
  for (const subject of [`${prefix}.beat.${machine}`, `${prefix}.beat`]) {
    nats.subscribe(subject, {
      callback(error, { data }) {
        if (error) return fail(error);
        options
          .onBeat(Buffer.from(data))
          .then((answer) => answer && link.publish(answer.to, answer.bytes))
          .catch(fail);
      },
    });
  }
  nats.subscribe(`${prefix}.ask.${machine}`, {
    callback(error, message) {
      if (error) return fail(error);
      options
        .onRequest(Buffer.from(message.data))
        .then((answer) => answer && message.respond(answer))
        .catch(fail);
    },
  });
  receive(messagesOf(consumer), options, link).catch(fail);
  // The other may have been suspended or cut off when it was first asked.
  const timer = setInterval(() => checkName().catch(fail), CLAIM_EVERY_MS);
  void nats.closed().then(() => clearInterval(timer));
  return link;
}

export async function openLink(options: LinkOptions): Promise<Link> {
  const nats = await dial(options.url, options.access);
  const ended = watchForFailure(nats);
  try {
    const link = await Promise.race([linkOver(nats, options), ended]);
    ended.catch(link.fail);
    return link;
  } catch (error) {
    void nats.close().catch(() => {});
    throw error;
  }
}
