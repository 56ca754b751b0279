import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { type Item, Pickup } from "../../src/writer/pickup";
import { scratch } from "../support/team";

test("a long backlog is taken in order, and a file that was not cleared away comes first again", () => {
  const outbox = fs.realpathSync(scratch());
  const names = Array.from({ length: 900 }, (_, n) => `${1000 + n}.req`);
  for (const name of names) fs.writeFileSync(path.join(outbox, name), "", { mode: 0o444 });
  const pickup = new Pickup();
  const take = (): Item[] => {
    const { items, dir } = pickup.collect("api", outbox);
    dir?.close();
    return items;
  };
  const cleared: string[] = [];
  const clear = (items: Item[]): void => {
    for (const { name, turn } of items) {
      fs.rmSync(path.join(outbox, name));
      turn.open--;
      cleared.push(name);
    }
  };

  clear(take());
  clear(take().slice(0, -1));
  fs.writeFileSync(path.join(outbox, "2000.req"), "", { mode: 0o444 });
  for (let items = take(); items.length; items = take()) clear(items);

  expect(cleared).toEqual([...names, "2000.req"]);
});
