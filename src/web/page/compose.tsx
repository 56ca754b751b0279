// Writing and replying. A draft is kept, in memory, until it has been sent.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors";
import type { ThreadMessage } from "../../features/monitor/history/threads";
import { PRIORITIES, type Priority } from "../../message/format";
import type { Sent } from "../../verbs/mail/send";
import { sentWords } from "./actions";
import { call, toast } from "./api";
import { outdate } from "./live";
import { agentNames, Said } from "./parts";
import { store, useStore } from "./store";

/** Whom the dialog opens for. Undefined while it is shut. */
export const writing = store<string | undefined>(undefined);
const drafts = new Map<string, string>();
addEventListener("beforeunload", (event) => [...drafts.values()].some(Boolean) && event.preventDefault());

interface FormProps {
  draft: string;
  label: string;
  /** The words on the button that wakes nobody, and on the one that does. */
  verbs: [plain: string, waking: string];
  send(field: (name: string) => string, wake: boolean): Promise<Sent>;
  onSent?(): void;
  tools?: ComponentChildren;
  children?: ComponentChildren;
}

function MailForm({ draft, label, verbs, send, onSent, tools, children }: FormProps): VNode {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    const body = form.current?.querySelector("textarea");
    if (body) body.value = drafts.get(draft) ?? "";
  }, [draft]);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (busy || !form.current) return;
    const fields = new FormData(form.current, event.submitter);
    setState({ busy: true });
    try {
      const sent = await send((name) => String(fields.get(name) ?? ""), fields.has("wake"));
      drafts.delete(draft);
      form.current?.reset();
      setState({});
      toast.set({ text: sentWords(sent), bad: false });
      outdate();
      onSent?.();
    } catch (error) {
      setState({ error: messageOf(error) });
    }
  }

  return (
    <form
      ref={form}
      class="mail-form"
      onSubmit={submit}
      onKeyDown={({ key, ctrlKey, metaKey }) =>
        key === "Enter" && (ctrlKey || metaKey) && form.current?.requestSubmit()
      }
    >
      {children}
      <label>
        {label}
        <textarea
          name="body"
          rows={5}
          placeholder="Markdown"
          required={draft !== "new"}
          onInput={(event) => drafts.set(draft, event.currentTarget.value)}
        />
      </label>
      {error && (
        <p class="banner bad" role="alert">
          <Said text={error} />
        </p>
      )}
      <div class="tools">
        <button type="submit" class="primary" aria-disabled={busy} title="Ctrl+Enter">
          {verbs[0]}
        </button>
        <button type="submit" name="wake" aria-disabled={busy} title="Send it, and wake them to act on it">
          {verbs[1]}
        </button>
        {tools}
      </div>
    </form>
  );
}

export function Compose(): VNode {
  const to = useStore(writing);
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    if (to === undefined) return dialog.current?.close();
    dialog.current?.showModal();
    const [first, second] = dialog.current?.querySelectorAll("input") ?? [];
    if (first && to) first.value = to;
    (to ? second : first)?.focus();
  }, [to]);
  const shut = (): void => writing.set(undefined);
  const send: FormProps["send"] = (field, wake) =>
    call(wake ? "dispatch" : "email", {
      to: field("to").match(/[^\s,]+/g) ?? [],
      subject: field("subject"),
      body: field("body"),
      priority: (field("priority") || undefined) as Priority | undefined,
    });
  const tools = (
    <>
      <select name="priority" aria-label="Priority">
        <option value="">normal priority</option>
        {PRIORITIES.filter((it) => it !== "normal").map((it) => (
          <option key={it}>{it}</option>
        ))}
      </select>
      <button type="button" class="plain last" onClick={shut}>
        Close
      </button>
    </>
  );
  return (
    <dialog ref={dialog} onClose={shut} aria-label="Write">
      <h2>Write as the operator</h2>
      <p class="faint">Send leaves it in their inbox. Dispatch also wakes them.</p>
      <MailForm draft="new" label="Message" verbs={["Send", "Dispatch"]} send={send} onSent={shut} tools={tools}>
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
          <input name="subject" required autocomplete="off" />
        </label>
      </MailForm>
    </dialog>
  );
}

export function Reply({ to: message, onSent }: { to: ThreadMessage; onSent(): void }): VNode {
  const { id, from, to, thread, states } = message;
  const recipients = to.filter((name) => name !== "operator");
  const [first, others] = from === "operator" || from === "aipass" ? [to, []] : [[from], recipients];
  const send: FormProps["send"] = (field, wake) => {
    const all = field("all") !== "";
    // To step into others' mail, the operator names whom it is for.
    const named = from === "operator" || states.operator ? undefined : [...first, ...(all ? others : [])];
    return call("reply", { id, body: field("body"), dispatch: wake, all, to: named });
  };
  const tools = others.length > 0 && (
    <label class="check">
      <input type="checkbox" name="all" /> Also to {others.length > 3 ? `${others.length} others` : others.join(", ")}
    </label>
  );
  return (
    <MailForm
      draft={thread}
      label={`Reply to ${first.join(", ")}`}
      verbs={["Reply", "Reply and wake"]}
      send={send}
      onSent={onSent}
      tools={tools}
    />
  );
}
