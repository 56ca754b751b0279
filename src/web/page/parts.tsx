// Small pieces that the views share.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { printable } from "../../base/text";
import { act, type Query } from "./api";
import { Icon, type IconName } from "./icons";
import { glance } from "./live";
import { hrefWith, lastList, route } from "./route";
import { useStore } from "./store";

interface Parent {
  children?: ComponentChildren;
}

const HUES = 16;

export function agentNames(): string[] {
  return glance.value?.agents.map(({ name }) => name) ?? [];
}

/** The class that gives a member its colour, the same in every view. */
export function hue(name: string): string {
  const at = agentNames().indexOf(name);
  return at < 0 ? (name === "operator" ? "hue-operator" : "hue-none") : `hue-${at % HUES}`;
}

export function Who({ name }: { name: string }): VNode {
  return <span class={`who ${hue(name)}`}>{name}</span>;
}

export function FromTo({ from, to }: { from: string; to: string[] }): VNode {
  return (
    <span class="from-to">
      <Who name={from} /> <span class="faint">to</span>{" "}
      <span>{to.length > 3 ? `${to.slice(0, 2).join(", ")} and ${to.length - 2} more` : to.join(", ")}</span>
    </span>
  );
}

/** For a box that scrolls, so that the keyboard can reach it. */
export function scrolls(label: string): { role: "group"; tabIndex: 0; "aria-label": string } {
  return { role: "group", tabIndex: 0, "aria-label": label };
}

/** It shows its end, and stays there as it grows. */
export function Log({ text, label }: { text: string; label: string }): VNode {
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  return (
    <pre
      ref={box}
      class="log"
      {...scrolls(label)}
      onScroll={({ currentTarget: it }) => {
        atEnd.current = it.scrollHeight - it.scrollTop - it.clientHeight < 20;
      }}
    >
      {printable(text)}
    </pre>
  );
}

const TONES = Object.entries({
  good: "done fixed resolved approved working landed passed",
  warn: "held waiting question needs-info unanswered limited limit stalled blocked high prompt told",
  bad: "reopened failed timeout escalated escalation urgent rejected bug",
  info: "running open new claimed review dispatch",
});

export function Badge({ of }: { of: string }): VNode {
  return <span class={`badge ${TONES.find(([, words]) => words.split(" ").includes(of))?.[0] ?? ""}`}>{of}</span>;
}

/** Our own messages, whose commands are in backticks. */
export function Said({ text }: { text: string }): VNode {
  return <span>{text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</span>;
}

/** `back` is the view of the list that it belongs to, unless the operator came from another. */
export function Head({ title, back, children }: Parent & { title: string; back?: string }): VNode {
  const list = back && lastList(back);
  return (
    <header class="head">
      {list && (
        <a class="back" href={list.href}>
          ← {list.view.charAt(0).toUpperCase() + list.view.slice(1)}
        </a>
      )}
      <h1>{title}</h1>
      <div class="tools">{children}</div>
    </header>
  );
}

export function Card({ title, tools, children }: Parent & { title?: string; tools?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          <div class="tools">{tools}</div>
        </header>
      )}
      {children}
    </section>
  );
}

export function Empty({ icon, title, hint }: { icon: IconName; title: string; hint: string }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      <Said text={hint} />
    </div>
  );
}

export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  const { data, error, stale } = query;
  return (
    <div class="loaded" aria-busy={stale}>
      {data === undefined && !error && <p class="loading">Loading…</p>}
      {data === undefined && error && <Empty icon="error" title="That can't be shown" hint={error} />}
      {data !== undefined && error && (
        <p class="banner warn">
          <Said text={`This may be out of date. ${error}`} />
        </p>
      )}
      {data !== undefined && children(data)}
    </div>
  );
}

export function Pager({ page, more }: { page: number; more: boolean }): VNode | null {
  if (!page && !more) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {page > 0 && <a href={hrefWith({ page: String(page - 1) })}>← Newer</a>}
      <span class="faint">Page {page + 1}</span>
      {more && <a href={hrefWith({ page: String(page + 1) })}>Older →</a>}
    </nav>
  );
}

/** A choice that is kept in the address. The first is the default. */
export function Tabs({ param, options }: { param: string; options: string[] }): VNode {
  const chosen = useStore(route).params[param] ?? options[0];
  return (
    <nav class="tabs" aria-label={param}>
      {options.map((option) => (
        <a key={option} href={hrefWith({ [param]: option })} aria-current={option === chosen}>
          {option}
        </a>
      ))}
    </nav>
  );
}

export function MemberFilter({ label = "Everyone" }: { label?: string }): VNode {
  useStore(glance);
  const { who = "" } = useStore(route).params;
  return (
    <select
      aria-label="Member"
      value={who}
      onChange={(event) => location.assign(hrefWith({ who: event.currentTarget.value }))}
    >
      <option value="">{label}</option>
      {[...new Set(["operator", ...agentNames(), who])].filter(Boolean).map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

/** A button that does something as the operator. `run` gives the words for what came of it. */
export function Action({
  run,
  kind = "",
  label,
  children,
}: Parent & { run: Parameters<typeof act>[0]; kind?: string; label?: string }): VNode {
  const [busy, setBusy] = useState(false);
  const click = async (): Promise<void> => {
    if (busy) return;
    setBusy(true);
    await act(run);
    setBusy(false);
  };
  return (
    <button type="button" class={kind} aria-label={label} aria-disabled={busy} onClick={click}>
      {children}
    </button>
  );
}

export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** The first few rows, and the rest on request. */
export function Few({ rows, most }: { rows: VNode[]; most: number }): VNode {
  const [shown, setShown] = useState(most);
  return (
    <>
      {rows.slice(0, shown)}
      {rows.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown + 50)}>
          {rows.length - shown} more
        </button>
      )}
    </>
  );
}
