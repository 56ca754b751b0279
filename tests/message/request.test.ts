import { expect, test } from "vitest";
import { decodeRequest } from "../../src/message/request";

test("a request of a later version is refused for that, whatever its shape", () => {
  expect(() => decodeRequest(Buffer.from('{"v":2,"verb":"send"}\n'))).toThrow(/newer aipass-mail/);
  for (const head of ['{"v":1,"verb":"send"}', "null", "hello"])
    expect(() => decodeRequest(Buffer.from(`${head}\n`))).toThrow(/not a request/);
});
