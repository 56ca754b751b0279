import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { duration, when } from "./format";
import { store, useStore } from "./store";

const today = store(new Date().toDateString());
setInterval(() => today.value !== new Date().toDateString() && today.set(new Date().toDateString()), 5000);

/** How long a run took or, while it goes on, has taken. */
export function Took({ started, ended, seconds }: { started: string; ended: string | null; seconds: number }): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = ended ? undefined : setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [ended]);
  return <>{duration(ended ? seconds : Math.max(seconds, (now - Date.parse(started)) / 1000))}</>;
}

export function Time({ date }: { date: string }): VNode {
  useStore(today);
  const time = new Date(date);
  return (
    <time dateTime={date} title={time.toLocaleString()}>
      {Number.isNaN(time.getTime()) ? "" : when(time)}
    </time>
  );
}
