import type { VNode } from "preact";
import { sum } from "./format";
import { hue, Who } from "./parts";

/** Each member's share of one bar. */
type Bar = Record<string, number>;

/** An even round number, so that the middle line has a round label too. */
function ceiling(most: number): number {
  const unit = 10 ** Math.floor(Math.log10(most));
  const steps = most > 10 ? [1.2, 1.6, 2, 3, 4, 6, 8] : [2, 4, 6, 8];
  return (steps.find((step) => step * unit >= most) ?? 10) * unit;
}

export function Plot({
  bars,
  labels,
  format,
  none,
  total,
}: {
  bars: Bar[];
  labels: string[];
  format: (n: number) => string;
  none: string;
  /** In place of the sum of the bars. */
  total?: string;
}): VNode {
  const totals = bars.map((bar) => sum(Object.values(bar), Number));
  if (!totals.some(Boolean)) return <p class="quiet">{none}</p>;
  const top = ceiling(Math.max(...totals));
  const members = [...new Set(bars.flatMap(Object.keys))]
    .map((name) => ({ name, total: sum(bars, (bar) => bar[name] ?? 0) }))
    .filter(({ total }) => total)
    .sort((a, b) => b.total - a.total);
  const every = Math.ceil(bars.length / 4);
  return (
    <figure class="plot">
      <div class="axis" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{format(value)}</span>
        ))}
      </div>
      <div class="bars">
        {bars.map((bar, i) => {
          const parts = members.filter(({ name }) => bar[name]);
          const lines = parts.map(({ name }) => `\n${name} ${format(bar[name] ?? 0)}`);
          const words = `${labels[i]}: ${format(totals[i] ?? 0)}${lines.join("")}`;
          return (
            <div key={i} class="bar" role="img" title={words} aria-label={words}>
              {parts.map(({ name }) => (
                <i key={name} class={hue(name)} style={{ height: `${(100 * (bar[name] ?? 0)) / top}%` }} />
              ))}
              {i % every === Math.floor(every / 2) && <span>{labels[i]}</span>}
            </div>
          );
        })}
      </div>
      <figcaption>
        <strong>{total ?? format(sum(totals, Number))} in all</strong>
        {members.map(({ name, total }) => (
          <span key={name}>
            <Who name={name} /> {format(total)}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

export function Sparkline({ values, owner }: { values: number[]; owner: string }): VNode {
  const most = Math.max(1, ...values);
  return (
    <span class={`sparkline ${hue(owner)}`} aria-hidden="true">
      {values.map((value, i) => (
        <i key={i} class={value ? "" : "nil"} style={{ height: `${(100 * value) / most}%` }} />
      ))}
    </span>
  );
}
