import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../base/errors";
import type { AnswerOf, CallName, InputOf } from "../calls";
import { glance, outdate, version } from "./live";
import { request } from "./session";
import { store } from "./store";

const REST_MS = 400;

export async function call<Name extends CallName>(
  name: Name,
  input: InputOf<Name>,
  keepalive = false,
): Promise<AnswerOf<Name>> {
  return (await request(name.replace(" ", "/"), { method: "POST", body: JSON.stringify(input), keepalive })).json();
}

export interface Query<Data> {
  data?: Data;
  error?: string;
  /** The data is for the input before this one. */
  stale?: boolean;
}

/** For an answer that never changes. It is asked for again only if that failed. */
export const ONCE = -1;

/** Asks again after each change in the team, and also every `everyMs` if that is given. */
export function useQuery<Name extends CallName>(name: Name, input: InputOf<Name>, everyMs = 0): Query<AnswerOf<Name>> {
  const key = JSON.stringify([name, input]);
  const [query, setQuery] = useState<Query<AnswerOf<Name>> & { key?: string }>({});
  useEffect(() => {
    let [wanted, busy, ended, known] = [false, false, false, false];
    async function load(): Promise<void> {
      wanted = !known;
      if (busy) return;
      for (busy = true; wanted && !ended && !document.hidden; ) {
        wanted = false;
        const began = performance.now();
        const result = await call(name, input).then(
          (data) => ({ data }),
          (error: unknown) => ({ error: messageOf(error) }),
        );
        known = everyMs === ONCE && "data" in result;
        if (!ended) setQuery((old) => ({ ...(old.key === key && { data: old.data }), ...result, key }));
        // However busy the team, the writer spends little of its time on the page.
        await new Promise((resolve) => setTimeout(resolve, Math.max(REST_MS, 4 * (performance.now() - began))));
      }
      busy = false;
    }
    const resume = (): unknown => wanted && load();
    const timer = everyMs > 0 ? setInterval(load, everyMs) : undefined;
    version.listeners.add(load);
    document.addEventListener("visibilitychange", resume);
    load();
    return () => {
      ended = true;
      clearInterval(timer);
      version.listeners.delete(load);
      document.removeEventListener("visibilitychange", resume);
    };
  }, [key, everyMs]);
  return { ...query, stale: query.key !== key };
}

/** For what is kept on the home machine: a change there makes no commit on the others, so they must ask. */
export function homeMs(): number {
  return glance.value?.machine ? 10_000 : 0;
}

export const toast = store<{ text: string; bad: boolean } | undefined>(undefined);

/** Does something as the operator, and says what came of it. */
export async function act(work: () => Promise<string | undefined>): Promise<void> {
  toast.set(
    await work().then(
      (text) => (text ? { text, bad: false } : undefined),
      (error: unknown) => ({ text: messageOf(error), bad: true }),
    ),
  );
  outdate();
}
