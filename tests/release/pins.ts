// What programs may count on. `PIN=1` adds what is new to pins.json; nothing is ever taken out.
import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";

const FILE = path.join(import.meta.dirname, "pins.json");

/** Every field of a value, with its type, such as `[].wake[].agent:string`. A null may stand for any type. */
export function shapeOf(value, at = "") {
  if (Array.isArray(value)) return [`${at}:array`, ...value.flatMap((item) => shapeOf(item, `${at}[]`))];
  if (value === null) return [at];
  if (typeof value !== "object") return [at, `${at}:${typeof value}`];
  return [at, ...Object.entries(value).flatMap(([key, item]) => shapeOf(item, `${at}.${key}`))];
}

/** `now` has, for each name, what there is today. It fails on anything that has gone, and on any name that is not pinned. */
export function expectPinned(group, now) {
  const pins = JSON.parse(fs.readFileSync(FILE, "utf8"));
  const words = (name) => pins[group]?.[name]?.split(" ").filter(Boolean) ?? [];
  if (process.env.PIN) {
    pins[group] ??= {};
    for (const [name, items] of Object.entries(now)) {
      const all = [...new Set([...words(name), ...items])].filter(Boolean);
      // A field that has a type or fields of its own needs no entry for itself.
      const implied = (item) =>
        group === "json" && all.some((other) => other.startsWith(item) && /^[:.[]/.test(other.slice(item.length)));
      pins[group][name] = all
        .filter((item) => !implied(item))
        .sort()
        .join(" ");
    }
    fs.writeFileSync(FILE, `${JSON.stringify(pins, null, 2)}\n`);
  }
  const gone = Object.keys(pins[group]).flatMap((name) =>
    now[name]
      ? words(name)
          .filter((item) => !now[name].includes(item))
          .map((item) => `${name} ${item}`)
      : name,
  );
  expect(gone, "a released program may need these").toEqual([]);
  expect(
    Object.keys(now).filter((name) => !(name in pins[group])),
    "pin these with PIN=1",
  ).toEqual([]);
}
