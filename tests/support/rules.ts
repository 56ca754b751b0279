// The real rules on a real state, with no writer, git or processes. The test sets the clock and the sessions.
import { onTestFinished } from "vitest";
import { blobId } from "../../src/audit/object";
import { newId } from "../../src/message/id";
import { teamFrom } from "../../src/team/team";
import { applyEvent, FEATURES, TABLES } from "../../src/writer/features";
import { decide } from "../../src/writer/handle";
import { State } from "../../src/writer/state";
import { scratch } from "./team";

/** `settings` are those of team.json. */
export function rulesOf(settings, root = scratch()) {
  let db = State.empty(`${root}/state`, TABLES);
  onTestFinished(() => db.close());
  const [events, blobs, sessions] = [[], new Map(), {}];
  const context = {
    db,
    team: teamFrom(root, { version: 1, name: "shop", ...settings }),
    now: new Date("2026-01-01T00:00Z"),
    world: { sessions: (name) => sessions[name] ?? [], obstacle: () => undefined },
    blob: (id) => blobs.get(id),
  };
  const record = (drafts, request) => {
    const recorded = [];
    for (const { type, actor, data, files = [] } of drafts) {
      for (const { bytes } of files.flatMap((file) => file.entries ?? file)) blobs.set(blobId(bytes), bytes);
      const commit = String(events.length).padStart(40, "0");
      const event = JSON.parse(JSON.stringify({ v: 1, type, at: context.now, actor, request, data, commit }));
      events.push(event);
      applyEvent(db, event);
      recorded.push(event);
      for (const { react } of FEATURES)
        for (const next of react?.(context, event) ?? []) recorded.push(...record([next], request));
    }
    return recorded;
  };
  /** Gives the answer, or throws the refusal. */
  const ask = (from, type, input = {}, parts = []) => {
    const id = newId();
    return decide(context, { id, type, input, parts }, from, id, true)(record)();
  };
  return {
    context,
    /** As a service sees the writer. */
    writer: {
      context: () => context,
      commit: (decideOn) => void record(decideOn(context)),
      transact: (work) => work(context, record),
      lookAgain() {},
      report() {},
    },
    /** Makes the state anew from the events, as a writer does that has lost it. */
    rebuild() {
      db.close();
      db = context.db = State.empty(`${root}/state-${events.length}-${newId()}`, TABLES);
      for (const event of events) applyEvent(db, event);
    },
    sessions,
    record,
    ask,
    send: (from, input, body = "") => ask(from, "send", { subject: "S", ...input }, [Buffer.from(body)]),
    step: (from, step, id, more) => ask(from, "task-step", { step, id, ...more }),
    events: (type) => events.filter((event) => event.type === type),
    /** The subjects of what was delivered to one member, oldest first. */
    subjects: (member) =>
      events.flatMap(({ type, data }) =>
        type === "mail" && data.header.to.includes(member) ? data.header.subject : [],
      ),
    later(minutes) {
      context.now = new Date(context.now.getTime() + minutes * 60_000);
    },
  };
}
