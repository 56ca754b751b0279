// One team whose writer is crashed over and over, and a model of what its senders have been promised.
// It drops requests itself, since a real client would start a writer of its own.
import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { readJson } from "../../src/base/files";
import { newId, shortId } from "../../src/message/id";
import { encodeRequest } from "../../src/message/request";
import { makeTeam, REPO, run, sleep } from "../support/team";
import { cutPower, readJournal } from "./power-cut";

export const SEED = Number(process.env.SEED ?? 1);
export const PRELOAD = path.join(import.meta.dirname, "preload.cjs");
/** What is lost with the process: nothing, unsynced bytes, or unsynced names too. */
export const LOSSES = ["nothing", "bytes", "names"];

/** Whole numbers below a limit. */
export function dice(seed) {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

export async function makeRig(faults = {}) {
  const t = await makeTeam();
  await t.as("operator").config.set("limits.mailPerMinute", 0);
  await t.as("operator").writer.stop();
  const [journal, stash] = [t.at("../journal"), t.at("../stash")];
  fs.mkdirSync(stash);
  /** By a token that opens the body. */
  const mail = new Map();
  const commits = [];
  let pending = [];
  let writer: ReturnType<typeof run>;

  const receiptOf = ({ who, id }) => readJson(t.at(".aipass/run/receipts", who, `${id}.json`));
  const waiting = ({ who, name }) => fs.existsSync(t.outbox(who, name));
  const alive = () => writer.child.exitCode === null && writer.child.signalCode === null;
  const events = () => t.audit("log", "--format=%s").split("\n");

  function submit(job, bytes) {
    t.put(t.outbox(job.who, ".part"), bytes);
    fs.renameSync(t.outbox(job.who, ".part"), t.outbox(job.who, job.name));
    pending.push(job);
    if (job.commit) commits.push(job.commit);
  }
  const request = (who, id, type, input, parts, commit) =>
    submit({ who, id, name: `${id}.req`, commit }, encodeRequest({ id, type, input, parts }));
  function expectMail(id, to, more) {
    const message = { id, to, folder: "new", body: `${id}\n${"é line\r".repeat(mail.size % 700)}.`, ...more };
    mail.set(id, message);
    return message;
  }

  const jobs = {
    send(id) {
      const attached = Buffer.alloc(9000, `\0\xff${id}`, "latin1");
      const message = expectMail(id, "web", { attached });
      const input = { to: ["web"], subject: id, attachments: ["a.bin"] };
      request("api", id, "send", input, [Buffer.from(message.body), attached], `mail: api -> web: ${id}`);
      return message;
    },
    reply(id, original) {
      original.folder = "done";
      const parts = [Buffer.from(expectMail(id, "api").body)];
      request("web", id, "send", { inReplyTo: original.id }, parts, `mail: web -> api: Re: ${original.id}`);
    },
    read(id, original) {
      original.folder = "cur";
      request("web", id, "read", { id: original.id }, [], `read: web: ${shortId(original.id)}`);
    },
    letter(id) {
      const text = `---\nto: web\nsubject: ${id}\n---\n${expectMail(id, "web").body}`;
      submit({ who: "api", id, name: `${id}.md`, commit: `mail: api -> web: ${id}` }, text);
    },
  };

  function start(orders = {}) {
    const env = { ...t.env, FAULTS: JSON.stringify({ journal, stash, hurry: true, ...faults, ...orders }) };
    writer = run(process.execPath, ["--require", PRELOAD, path.join(REPO, "dist/writer.js"), t.root], { env });
  }

  /** Waits for the writer to end, then loses what it should. Returns the step at which it died. */
  async function crash(loss, signal) {
    if (signal) writer.child.kill(signal);
    const { code, stderr } = await writer;
    expect(code || null, stderr).toBe(null);
    const [op, where] = readJournal(journal).at(-1) ?? [];
    for (const job of pending) job.acknowledged ||= receiptOf(job)?.ok || !waiting(job);
    if (loss !== "nothing") cutPower(journal, { names: loss === "names" });

    const acknowledged = pending.filter((job) => job.acknowledged && job.commit);
    const kept = new Set(acknowledged.length ? events() : []);
    expect(
      acknowledged.filter((job) => !kept.has(job.commit)),
      `lost at ${where}`,
    ).toEqual([]);
    // Clients don't flush a request that they wait for, so one that is still there may be empty.
    for (const job of loss === "bytes" ? acknowledged.filter(waiting) : []) {
      if (job.name.endsWith(".req")) fs.truncateSync(t.outbox(job.who, job.name));
    }
    // Spares the second that a writer gives a git that may hold it.
    const lock = t.at(".aipass/audit/.git/refs/heads/main.lock");
    if (fs.existsSync(lock)) fs.utimesSync(lock, 0, 0);
    return op === "died" ? where : undefined;
  }

  /** Until the outboxes are empty, with nothing refused. */
  async function drain() {
    request("api", newId(), "ping", {}, []);
    const busy = () => pending.some(waiting) || ["api", "web"].some((who) => fs.readdirSync(t.outbox(who)).length);
    for (let round = 0; busy(); round++) {
      if (!alive() || round > 6000) {
        writer.child.kill("SIGKILL");
        throw new Error(`The writer doesn't recover: ${(await writer).stderr}`);
      }
      await sleep(3);
    }
    expect(pending.map(receiptOf).filter((receipt) => receipt?.ok === false)).toEqual([]);
    pending = [];
  }

  /** Everything asked for so far has happened exactly once, in the audit and in the maildirs. */
  async function check() {
    await drain();
    expect(
      events()
        .filter((line) => /^(mail|read|refused|held): /.test(line))
        .sort(),
    ).toEqual(commits.toSorted());
    const found = [];
    for (const to of ["api", "web"]) {
      for (const folder of ["new", "cur", "done"]) {
        for (const file of t.files(to, folder)) {
          const text = t.read(`.aipass/mail/${to}/${folder}/${file}`);
          const body = text.slice(text.indexOf("\n---\n") + 5);
          const message = mail.get(body.split("\n")[0]);
          const attachment = t.at(".aipass/mail", to, "files", message?.id ?? "", "a.bin");
          const whole = body === message?.body && (message.attached?.equals(fs.readFileSync(attachment)) ?? true);
          found.push(`${whole ? message.id : `damaged ${file}`} ${to}/${folder}`);
        }
      }
    }
    expect(found.sort()).toEqual([...mail.values()].map(({ id, to, folder }) => `${id} ${to}/${folder}`).sort());
    expect(t.fsck("--no-dangling")).toBe("");
  }

  /** Stops a new writer at one step of one request, after checking what it made of the last crash. */
  async function crashAt(kind, step, loss) {
    const id = newId();
    start({ cue: `${id}.${kind === "letter" ? "md" : "req"}`, step });
    await check();
    const original = kind === "reply" || kind === "read" ? jobs.send(newId()) : undefined;
    if (original) await drain();
    jobs[kind](id, original);
    return crash(loss);
  }

  async function finish() {
    start();
    await check();
    await crash("nothing", "SIGKILL");
  }

  return { t, jobs, start, crash, drain, check, crashAt, finish };
}
