// Forms that act as the operator. What is typed is kept as a draft until it has been sent.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors";
import { PRIORITIES } from "../../message/format";
import { toast } from "./api";
import { changedElsewhere, drafts, type Fields, keepDraft } from "./drafts";
import { outdate } from "./live";
import { Said } from "./parts";
import { useStore } from "./store";

export interface FormProps {
  /** The draft's id. */
  draft: string;
  /** The fields that it starts with, if there is no draft. */
  start?: Fields;
  /** Gives the words for what came of it. `key` is the same each time that one draft is sent, and `tried` is when that first failed. */
  send(fields: Fields & { key: string }): Promise<string>;
  onDone?(): void;
  /** The first is the button that Ctrl+Enter presses. */
  tools: ComponentChildren;
  children: ComponentChildren;
}

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const controlsOf = (form: HTMLFormElement | null): Control[] => [
  ...(form?.querySelectorAll<Control>("input, textarea, select") ?? []),
];

/** Enter goes on to the next field, so that half a message is never sent by it. */
function onKeyDown(event: KeyboardEvent): void {
  const form = event.currentTarget as HTMLFormElement;
  const controls = controlsOf(form);
  if (event.key !== "Enter" || event.isComposing) return;
  const next = event.target instanceof HTMLInputElement && controls[controls.indexOf(event.target) + 1];
  if (event.ctrlKey || event.metaKey) form.requestSubmit();
  else if (next) next.focus();
  else return;
  event.preventDefault();
}

export function Form({ draft, start, send, onDone, tools, children }: FormProps): VNode {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
  const form = useRef<HTMLFormElement>(null);
  const marks = useRef<{ key: string; tried?: string }>({ key: "" });
  /** The draft that is in the form, until the form is gone. */
  const shown = useRef<string | undefined>(draft);
  const kept = useStore(drafts)?.get(draft);
  const fill = (fields: Fields = {}): void => {
    form.current?.reset();
    marks.current = { key: fields.key ?? crypto.randomUUID(), tried: fields.tried };
    for (const control of controlsOf(form.current)) {
      const value = fields[control.name];
      if (value === undefined) continue;
      if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = true;
      else control.value = value;
    }
  };
  useLayoutEffect(() => {
    shown.current = draft;
    fill(kept ?? start);
    setState({});
    return () => {
      shown.current = undefined;
    };
  }, [draft]);
  useLayoutEffect(() => {
    const follow = (id: string): void => void (id === draft && fill(drafts.value?.get(draft) ?? start));
    changedElsewhere.listeners.add(follow);
    return () => void changedElsewhere.listeners.delete(follow);
  }, [draft]);
  useLayoutEffect(() => {
    for (const control of controlsOf(form.current)) control.toggleAttribute("readonly", !!busy);
  }, [busy]);
  const read = (submitter?: HTMLElement | null): Fields & { key: string } => ({
    ...(Object.fromEntries(new FormData(form.current ?? undefined, submitter)) as Fields),
    ...marks.current,
  });
  const hasText = (): boolean => controlsOf(form.current).some((it) => it.matches("textarea, [data-text]") && it.value);
  const keep = (): void => keepDraft(draft, hasText() ? read() : undefined);
  const finish = (): void => {
    keepDraft(draft);
    if (shown.current !== draft) return;
    fill(start);
    setState({});
    onDone?.();
  };

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (busy) return;
    setState({ busy: true });
    const [began, fields] = [new Date().toISOString(), read(event.submitter)];
    try {
      toast.set({ text: await send(fields), bad: false });
      finish();
    } catch (failure) {
      const isChanged = /key already sent/.test(messageOf(failure));
      const again = "It was sent the first time, before you changed it. Press the button again to send this too.";
      if (shown.current === draft) {
        marks.current = { key: isChanged ? crypto.randomUUID() : fields.key, tried: fields.tried ?? began };
        setState({ error: isChanged ? again : messageOf(failure) });
        keep();
      } else toast.set({ text: messageOf(failure), bad: true });
    }
    outdate();
  }

  return (
    <form ref={form} class="form" aria-busy={busy} onSubmit={submit} onInput={keep} onKeyDown={onKeyDown}>
      {children}
      {error && (
        <p class="banner bad" role="alert">
          <Said text={error} />
        </p>
      )}
      <div class="tools">
        {tools}
        {kept && (
          <button type="button" class="plain last" onClick={finish}>
            Discard
          </button>
        )}
      </div>
    </form>
  );
}

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    const controls = controlsOf(dialog.current?.querySelector("form") ?? null);
    (controls.find((it) => !it.value) ?? controls.at(-1))?.focus();
    return () =>
      void setTimeout(() => opener?.isConnected && document.activeElement === document.body && opener.focus());
  }, []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      <header>
        <h2>{title}</h2>
        <button type="button" class="plain" onClick={onClose}>
          Close
        </button>
      </header>
      {children}
    </dialog>
  );
}

interface PromptProps extends Pick<FormProps, "draft" | "start" | "send" | "children"> {
  /** On the button that opens it. */
  label: string;
  title: string;
  /** On the button that sends it. */
  verb?: string;
  kind?: string;
}

/** A button for an action that takes some words. It acts on what was on the page when it was pressed. */
export function Prompt(props: PromptProps): VNode {
  const [opened, setOpened] = useState<PromptProps>();
  const shut = (): void => setOpened(undefined);
  return (
    <>
      <button type="button" class={props.kind} onClick={() => setOpened(props)}>
        {props.label}
      </button>
      {opened && (
        <Dialog title={opened.title} onClose={shut}>
          <Form
            {...opened}
            onDone={shut}
            tools={
              <button type="submit" class="primary">
                {opened.verb ?? opened.label}
              </button>
            }
          />
        </Dialog>
      )}
    </>
  );
}

export function Text({ label, name = "text", required }: { label: string; name?: string; required?: boolean }): VNode {
  return (
    <label>
      {label}
      <textarea name={name} rows={5} required={required} />
    </label>
  );
}

export function PrioritySelect(): VNode {
  return (
    <select name="priority" aria-label="Priority">
      <option value="">normal priority</option>
      {PRIORITIES.filter((it) => it !== "normal").map((it) => (
        <option key={it}>{it}</option>
      ))}
    </select>
  );
}
