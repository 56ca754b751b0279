import { expect, test, vi } from "vitest";
import { version } from "../../package.json";
import { buildProgram } from "../../src/cli/main";
import { EVENTS } from "../../src/writer/features";
import { expectPinned, shapeOf } from "../release/pins";
import { store } from "../release/stored";
import { tour } from "../release/tour";

/** These hand the terminal to another program or protocol. */
const NO_JSON = ["mcp", "completion", "run", "writer run"];
const leaves = (command, words = []) =>
  command.commands.length ? command.commands.flatMap((it) => leaves(it, [...words, it.name()])) : words.join(" ");

test("every command's JSON keeps the fields that it was released with", async () => {
  vi.stubGlobal("VERSION", version);
  const { t, printed } = await tour();
  expect(leaves(buildProgram()).filter((command) => !printed[command] && !NO_JSON.includes(command))).toEqual([]);
  expect([...EVENTS.keys()].filter((type) => !t.commits(type).length)).toEqual([]);
  const shapes = Object.entries(printed).map(([command, values]) => [
    command,
    values.flatMap((value) => shapeOf(value)),
  ]);
  expectPinned("json", Object.fromEntries(shapes));
  if (process.env.STORE) await store(t, version);
}, 600_000);
