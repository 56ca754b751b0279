// What the page says above any view, and after an action.
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { nobodyWoken } from "./actions";
import { call, toast } from "./api";
import { when } from "./format";
import { failure, glance, stale } from "./live";
import { Action, Said } from "./parts";
import { useStore } from "./store";

const TOAST_MS = 6000;

export function Banners(): VNode {
  const { writer = true, paused, limited = {}, problems = [] } = useStore(glance) ?? {};
  const broken = useStore(failure);
  const isStale = useStore(stale);
  const start = async (): Promise<string> => `The writer runs (pid ${(await call("writer start", {})).pid}).`;
  const warnings = [
    ...(paused ? [`The team is paused: mail is delivered, but ${nobodyWoken()}.`] : []),
    ...Object.entries(limited).map(
      ([name, until]) => `${name} has reached its usage limit, until ${when(new Date(until))}.`,
    ),
    ...problems.slice(0, 3),
    ...(problems.length > 3 ? [`\`aipass status\` lists ${problems.length - 3} more.`] : []),
  ];
  return (
    <div class="banners" aria-live="polite">
      {broken && (
        <p class="banner bad">
          <Said text={`Not live. ${broken} Trying again…`} />
        </p>
      )}
      {!broken && isStale && (
        <p class="banner bad">
          <Said text="This page is stale: `aipass monitor --web` has stopped answering. Is it suspended?" />
        </p>
      )}
      {!broken && !writer && (
        <p class="banner warn">
          The writer is stopped, so no mail is delivered. <Action run={start}>Start it</Action>
        </p>
      )}
      {warnings.map((text) => (
        <p key={text} class="banner warn">
          <Said text={text} />
        </p>
      ))}
    </div>
  );
}

export function Toast(): VNode {
  const said = useStore(toast);
  useEffect(() => {
    const timer = said && !said.bad ? setTimeout(() => toast.set(undefined), TOAST_MS) : undefined;
    return () => clearTimeout(timer);
  }, [said]);
  return (
    <div role="status">
      {said && (
        <button
          type="button"
          class={`toast ${said.bad ? "bad" : ""}`}
          title="Dismiss"
          onClick={() => toast.set(undefined)}
        >
          <Said text={said.text} />
        </button>
      )}
    </div>
  );
}
