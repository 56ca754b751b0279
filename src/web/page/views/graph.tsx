// Who writes to whom: the members on a ring, and an arrow for each direction in which mail has gone.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count, oneLine } from "../../../base/text";
import type { AgentLine } from "../../../features/monitor/entry";
import type { Traffic } from "../../../features/monitor/history/threads";
import { useQuery } from "../api";
import { Card, Empty, hue, Loaded } from "../parts";
import { href } from "../route";

const [WIDTH, HEIGHT, RADIUS] = [480, 330, 16];
const MOST_MEMBERS = 12;
const MOST_ARROWS = 40;

type Point = [x: number, y: number];

function toward([x, y]: Point, [toX, toY]: Point, distance: number, aside = 0): Point {
  const angle = Math.atan2(toY - y, toX - x);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return [x + cos * distance - sin * aside, y + sin * distance + cos * aside];
}

/** It bends to one side, so that the two directions between a pair stay apart. */
function Arrow({ from, to, width }: { from: Point; to: Point; width: number }): VNode {
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
  const bend = toward(from, to, length / 2, 16);
  const [tip, head] = [toward(to, bend, RADIUS + 6), 6 + width];
  return (
    <>
      <path d={`M${toward(from, bend, RADIUS + 6)}Q${bend} ${toward(tip, bend, head)}`} stroke-width={width} />
      <polygon points={`${tip} ${toward(tip, bend, head, head / 2)} ${toward(tip, bend, head, -head / 2)}`} />
    </>
  );
}

function Picture({ agents, pairs }: { agents: AgentLine[]; pairs: Traffic["pairs"] }): VNode {
  const [focus, setFocus] = useState("");
  const everyone = [
    "operator",
    ...agents.map(({ name }) => name),
    ...(pairs.some(({ from }) => from === "aipass") ? ["aipass"] : []),
  ];
  const busiest = new Set(["operator", ...pairs.flatMap(({ from, to }) => [from, to]), ...everyone]);
  const chosen = [...busiest].filter((name) => everyone.includes(name)).slice(0, MOST_MEMBERS);
  const ring = everyone.filter((name) => chosen.includes(name));
  const placeOf = (name: string): Point => {
    const angle = (2 * Math.PI * ring.indexOf(name)) / ring.length;
    return [WIDTH / 2 + Math.sin(angle) * (WIDTH / 2 - 108), HEIGHT / 2 - Math.cos(angle) * (HEIGHT / 2 - 46)];
  };
  const arrows = pairs
    .filter(({ from, to }) => from !== to && ring.includes(from) && ring.includes(to))
    .slice(0, MOST_ARROWS);
  return (
    <>
      <svg class="graph" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} aria-label="Who writes to whom">
        {arrows.map(({ from, to, count: n }) => (
          <g
            key={`${from} ${to}`}
            class={`arrow ${hue(from)} ${focus && (focus === from || focus === to ? "lit" : "dimmed")}`}
          >
            <title>{`${from} to ${to}: ${count(n, "message")}`}</title>
            <Arrow from={placeOf(from)} to={placeOf(to)} width={1 + (3 * n) / Math.max(5, arrows[0]?.count ?? 0)} />
          </g>
        ))}
        {ring.map((name) => {
          const [x, y] = placeOf(name);
          const side = Math.abs(x - WIDTH / 2) < 1 ? "middle" : x < WIDTH / 2 ? "end" : "start";
          const [labelX, labelY] = toward([x, y], [WIDTH / 2, HEIGHT / 2], -RADIUS - (side === "middle" ? 14 : 10));
          const state = agents.find((agent) => agent.name === name)?.state ?? "";
          const [enter, leave] = [(): void => setFocus(name), (): void => setFocus("")];
          return (
            <a
              key={name}
              class={`node ${hue(name)} ${state}`}
              href={href("mail", null, { who: name })}
              onMouseEnter={enter}
              onMouseLeave={leave}
              onFocus={enter}
              onBlur={leave}
            >
              <circle class="halo" cx={x} cy={y} r={RADIUS + 4} />
              <circle cx={x} cy={y} r={RADIUS} />
              <text class="initial" x={x} y={y + 5} text-anchor="middle">
                {name[0]?.toUpperCase()}
              </text>
              <text x={labelX} y={labelY + 4.5} text-anchor={side}>
                {oneLine(name, 11)}
              </text>
            </a>
          );
        })}
      </svg>
      {ring.length < everyone.length && (
        <p class="quiet">
          The {ring.length} busiest of {everyone.length} members.
        </p>
      )}
    </>
  );
}

export function Graph({ agents }: { agents: AgentLine[] }): VNode {
  const query = useQuery("page traffic", {});
  const counted = !!query.data?.messages && <span class="faint">last {count(query.data.messages, "message")}</span>;
  return (
    <Card title="Who writes to whom" tools={counted}>
      <Loaded query={query}>
        {({ pairs }) =>
          pairs.length ? (
            <Picture agents={agents} pairs={pairs} />
          ) : (
            <Empty icon="mail" title="No mail yet" hint="Press Write, and dispatch an agent its first job." />
          )
        }
      </Loaded>
    </Card>
  );
}
