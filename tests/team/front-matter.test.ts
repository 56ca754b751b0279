import { expect, test } from "vitest";
import { headerField } from "../../src/base/front-matter";

test.each(["\n", "\r\n", "\r"])("a header's field is read with the line end %j", (end) => {
  const text = ["---", "name: fuzz", "description: >", "  Finds", "  crashes", "---", "description: no"].join(end);
  expect(headerField(text, "description")).toBe("Finds crashes");
});
