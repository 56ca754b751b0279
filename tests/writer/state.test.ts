import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isStateTrouble } from "../../src/base/errors";
import { State } from "../../src/writer/state";
import { scratch } from "../support/team";

function open() {
  const state = State.open(path.join(scratch(), "state.db"), "CREATE VIRTUAL TABLE words USING fts5(body);");
  onTestFinished(() => state.close());
  return state;
}

test("a text with a NUL or half of a surrogate pair keeps its end", () => {
  expect(open().get("SELECT ? AS text", "a\udc00\ud800\0 end")).toEqual({ text: "a\ufffd\ufffd\ufffd end" });
});

test("a query's own error is not the state's trouble, for which all mail would wait", () => {
  const state = open();
  const isTrouble = (work) => {
    try {
      work();
    } catch (error) {
      return isStateTrouble(error);
    }
  };
  expect(isTrouble(() => state.all("SELECT * FROM words WHERE words MATCH ?", '"open'))).toBe(false);
  state.get("PRAGMA max_page_count = 1");
  expect(isTrouble(() => state.run("INSERT INTO words VALUES (?)", "word ".repeat(50_000)))).toBe(true);
});
