// Writing and replying. Each draft is for its own recipient, so nothing that happens later can readdress it.
import type { VNode } from "preact";
import { oneLine } from "../../base/text";
import type { ThreadMessage } from "../../features/monitor/history/threads";
import type { Priority } from "../../message/format";
import { sentWords } from "./actions";
import { call } from "./api";
import { drafts, type Fields } from "./drafts";
import { Dialog, Form, type FormProps, PrioritySelect, Text } from "./form";
import { agentNames } from "./parts";
import { store, useStore } from "./store";

const NEW = "new ";

/** The draft that the dialog is open on. */
const writing = store<{ draft: string; to: string } | undefined>(undefined);

function unsent(): [id: string, fields: Fields][] {
  return [...(drafts.value ?? [])].filter(([id]) => id.startsWith(NEW));
}

/** Goes on with the latest draft to that member or, with none named, to anyone. */
export function write(to = ""): void {
  const [draft = NEW + crypto.randomUUID()] = unsent().findLast(([, fields]) => !to || fields.to === to) ?? [];
  writing.set({ draft, to });
}

function Buttons({ plain, waking }: { plain: string; waking: string }): VNode {
  return (
    <>
      <button type="submit" class="primary" title="Ctrl+Enter">
        {plain}
      </button>
      <button type="submit" name="wake" value="on" title="Send it, and wake them to act on it">
        {waking}
      </button>
    </>
  );
}

export function Compose(): VNode | null {
  const open = useStore(writing);
  useStore(drafts);
  if (!open) return null;
  const shut = (): void => writing.set(undefined);
  const send: FormProps["send"] = ({ to = "", subject = "", body, priority, wake, key }) =>
    call(wake ? "dispatch" : "email", {
      ...{ to: to.match(/[^\s,]+/g) ?? [], subject, body, key },
      priority: (priority || undefined) as Priority | undefined,
    }).then(sentWords);
  const others = unsent().filter(([id]) => id !== open.draft);
  const tools = (
    <>
      <Buttons plain="Send" waking="Dispatch" />
      <PrioritySelect />
    </>
  );
  return (
    <Dialog title="Write as the operator" onClose={shut}>
      <p class="faint">Send leaves it in their inbox. Dispatch also wakes them.</p>
      <Form draft={open.draft} start={{ to: open.to }} send={send} onDone={shut} tools={tools}>
        <label>
          To
          <input name="to" list="members" required autocomplete="off" placeholder="Names, or @all" />
        </label>
        <datalist id="members">
          {[...agentNames(), "@all"].map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <label>
          Subject
          <input name="subject" required autocomplete="off" data-text />
        </label>
        <Text label="Message" name="body" />
      </Form>
      {others.map(([draft, { to, subject }]) => (
        <button key={draft} type="button" class="more" onClick={() => writing.set({ draft, to: "" })}>
          {oneLine(`Draft for ${to || "nobody yet"}: ${subject}`, 80)}
        </button>
      ))}
    </Dialog>
  );
}

export function replyDraft({ id }: ThreadMessage): string {
  return `reply ${id}`;
}

export function Reply({ to: message, onSent }: { to: ThreadMessage; onSent(id: string): void }): VNode {
  const { id, from, to, states } = message;
  const recipients = to.filter((name) => name !== "operator");
  const [first, others] = from === "operator" || from === "aipass" ? [to, []] : [[from], recipients];
  const send: FormProps["send"] = async ({ body, all, wake, key }) => {
    // To step into others' mail, the operator names whom it is for.
    const named = from === "operator" || states.operator ? undefined : [...first, ...(all ? others : [])];
    const sent = await call("reply", { id, body, dispatch: Boolean(wake), all: Boolean(all), to: named, key });
    if (sent.commit) setTimeout(() => onSent(sent.id));
    return sentWords(sent);
  };
  const tools = (
    <>
      <Buttons plain="Reply" waking="Reply and wake" />
      {others.length > 0 && (
        <label class="check">
          <input type="checkbox" name="all" /> Also to{" "}
          {others.length > 3 ? `${others.length} others` : others.join(", ")}
        </label>
      )}
    </>
  );
  return (
    <Form draft={replyDraft(message)} send={send} tools={tools}>
      <p class="clip faint">{oneLine(`In answer to: ${message.body || message.subject}`, 200)}</p>
      <Text label={`Reply to ${first.join(", ")}`} name="body" required />
    </Form>
  );
}
