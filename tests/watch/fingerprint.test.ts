import fc from "fast-check";
import { expect, test } from "vitest";
import { fingerprint, shapeOf } from "../../src/features/watch/fingerprint";

type Pair = [what: string, one: string, other: string];

test.each<Pair>([
  ["times", "2031-01-02T03:04:05.678Z job failed", "2031-11-30 23:59:59,001 job failed"],
  ["day and month names", "expired Mon Jan  6 09:00:01 UTC 2031", "expired Friday, 28 March 2031 4:15:00 PM"],
  ["ids", "order ord_8Hq2 is lost", "order 0b7e4c1a-77aa-4c0e-9d11-5f3a2b6c8d90 is lost"],
  ["hex", "bad object deadbeef", "bad object 0x7ffe12"],
  ["units", "wrote 1 byte in 900 ms", "wrote 2048 bytes (2 KiB) in 1.5 seconds"],
  ["addresses", "no route to 192.0.2.7:80", "no route to [fe80::ab:cd]:8080"],
  ["a short IPv6 address", "no route to 192.0.2.7", "no route to fe80::abcd"],
  ["host names", "ENOTFOUND db.example.com", "ENOTFOUND localhost"],
  ["a host's port", "no reply from cache.example:6379", "no reply from queue.example:56"],
  ["URLs", "fetch https://example.com/a?b=c failed", "fetch redis://cache failed"],
  ["paths", "cannot read /tmp/upload/photo", "cannot read C:\\Temp\\notes"],
  ["line numbers", "thrown at src/cart.ts:10:5", "thrown at src/cart.ts:212"],
  ["quoted values", "can't find 'red shoes' today", 'can\'t find "a \\"big\\" hat" today'],
  ["values", "denied role=admin team = web zone=", "denied role=guest team = api zone=north"],
  ["JSON values", '{"msg":"no stock","item":"hat"}', '{"msg":"no stock","item":"red shoes"}'],
  ["a user after 'for user'", "quota exceeded for user ann", "quota exceeded for user bob"],
  ["a user as the subject", "User ann not found", "User bob not found"],
  ["whose password", "wrong password for ann", "wrong password for bob"],
  ["the length of a list", "shards [1] are down", "shards [4, 5, 6] are down"],
  ["the length of a labelled list", "peers: n1 down", "peers: n1 down n2 down n3 down"],
  ["colour and spacing", "\x1b[1;31mbuild\x1b[0m \t failed\r", "build failed"],
])("ignores %s", (_: string, one: string, other: string): void => {
  expect(shapeOf(one)).toBe(shapeOf(other));
});

test.each<Pair>([
  ["wording", "cannot open /tmp/a", "cannot close /tmp/a"],
  ["exception classes", "java.io.IOException: 5", "java.io.EOFException: 5"],
  ["classes with digits", "S3Error: denied", "Ec2Error: denied"],
  ["system codes", "ENOENT: open '/a'", "EACCES: open '/a'"],
  ["codes as values", "failed errno='ENOENT'", "failed errno='EACCES'"],
  ["TypeScript codes", "a.ts(1,2): error TS2345: bad", "a.ts(1,2): error TS2322: bad"],
  ["Rust codes", "error[E0308]: bad", "error[E0599]: bad"],
  ["keys", "invalid width=3", "invalid height=3"],
  ["JSON keys", 'invalid {"width":3}', 'invalid {"height":3}'],
  ["flags", "gave up connected=true", "gave up connected=false"],
  ["messages in fields", 'level=error msg="disk full"', 'level=error msg="bad token"'],
  ["messages in JSON", '{"error":"disk full"}', '{"error":"bad token"}'],
  ["request methods", '"GET /a HTTP/1.1" failed', '"DELETE /a HTTP/1.1" failed'],
  ["properties", "res.data.map is not a function", "res.data.find is not a function"],
  ["words between apostrophes", "can't read, won't retry", "can't write, won't retry"],
  ["words after 'user'", "user login failed", "user signup failed"],
  ["other scripts", "接続できません 5", "保存できません 5"],
])("keeps apart %s", (_: string, one: string, other: string): void => {
  expect(fingerprint(one)).not.toBe(fingerprint(other));
});

test("no choice of the varying parts changes the fingerprint", (): void => {
  const name: fc.Arbitrary<string> = fc.stringMatching(/^[a-z]{6,10}$/);
  const date: fc.Arbitrary<Date> = fc.date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true });
  const part: fc.Arbitrary<string> = fc.oneof(
    fc.integer().map(String),
    fc.uuid(),
    fc.ipV4(),
    fc.ipV6().filter((address: string): boolean => address !== "::"),
    date.map((at: Date): string => at.toISOString()),
    date.map((at: Date): string => at.toUTCString()),
    name.map((word: string): string => `/tmp/${word}`),
    name.map((word: string): string => `'${word} ${word}'`),
    name.map((word: string): string => `https://${word}.example/?q=${word}`),
  );
  const expected: string = fingerprint("Error: job 1 failed on 2, owner=x");
  fc.assert(
    fc.property(fc.array(part, { minLength: 1 }), part, name, (jobs: string[], place: string, owner: string): void => {
      expect(fingerprint(`Error: job ${jobs.join(", ")} failed on ${place}, owner=${owner}`)).toBe(expected);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("any line gets twelve hex digits, from its first 2,000 characters", (): void => {
  for (const unit of ["", "a", " '", '\\"', "a.", "/", "1:", "\0", "\ud800"]) {
    expect(fingerprint(unit.repeat(1e6))).toMatch(/^[\da-f]{12}$/);
    expect(fingerprint(unit.repeat(1e6))).toBe(fingerprint(unit.repeat(2000)));
  }
});
