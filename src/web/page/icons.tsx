import type { VNode } from "preact";

/** Strokes on a grid of 20. */
const PATHS = {
  morning: "M2.5 15.5h15M5.5 15.5a4.5 4.5 0 0 1 9 0M10 4.5V7M3.3 8.3L5 10M16.7 8.3L15 10",
  team: "M10 2.5a2.2 2.2 0 1 0 .01 0M4 12.5a2.2 2.2 0 1 0 .01 0M16 12.5a2.2 2.2 0 1 0 .01 0M8.8 6.7l-3.6 6M11.2 6.7l3.6 6M6.3 14.8h7.4",
  mail: "M2.5 4.5h15v11h-15zM2.5 5.5l7.5 5.5 7.5-5.5",
  bug: "M6 8a4 4 0 0 1 8 0v5a4 4 0 0 1-8 0zM6 9h8M10 9v8M6 11.5H3M14 11.5h3M6.3 6.5l-2.5-2M13.7 6.5l2.5-2M6.5 15l-2.5 2M13.5 15l2.5 2",
  task: "M3 3.5h14v13H3zM7.7 3.5v13M12.3 3.5v9",
  wake: "M6 3.5l10 6.5-10 6.5z",
  error: "M10 3l8 13.5H2zM10 8v4M10 14.2v.1",
  search: "M9 3.5a5.5 5.5 0 1 0 .01 0M13 13l4 4",
  write: "M3.5 16.5l.7-3.5 9.3-9.5 3 3-9.5 9.3zM11.5 5.5l3 3",
  pause: "M7 4v12M13 4v12",
  done: "M4 10.5l4 4 8-9",
  tool: "M4 5.5l4.5 4.5L4 14.5M10.5 15H16",
  refusal: "M10 3a7 7 0 1 0 .01 0M5 5l10 10",
  other: "M10 8.5a1.5 1.5 0 1 0 .01 0",
  sound: "M3 7.5h3l4-3.5v12l-4-3.5H3zM13 7.5a3.5 3.5 0 0 1 0 5M15.3 5.2a6.8 6.8 0 0 1 0 9.6",
  muted: "M3 7.5h3l4-3.5v12l-4-3.5H3zM13.5 8l4 4M17.5 8l-4 4",
  theme: "M16.5 12A7 7 0 1 1 8 3.5a6.2 6.2 0 0 0 8.5 8.5z",
  signed: "M10 2.5l6 2v5c0 4-2.5 6.5-6 8-3.5-1.5-6-4-6-8v-5zM7.3 9.8l2 2 3.5-4",
};
export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
