import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { evidentSecret, maskSecrets } from "../../src/message/secrets";

// Tokens are put together here, so that no scanner finds one in the repository.
const body = (length: number): string => "q7Rw2LmZ9vKd4TbN".repeat(9).slice(0, length);
const token = (...parts: string[]): string => parts.join("");
const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
const KEY = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
const LOCKED = privateKey.export({ type: "sec1", format: "pem", cipher: "aes-128-cbc", passphrase: "test" }).toString();
const [BEGIN] = KEY.split("\n");

test.each([
  ["a GitHub token", token("gh", "p_", body(36))],
  ["a GitHub token", token("github", "_pat_", body(22), "_", body(59))],
  ["an AWS access key", token("AK", "IA", "Q7RW2LMZ5VKD4TBN")],
  ["an Anthropic key", token("sk-", "ant-api03-", body(95))],
  ["a Slack token", token("xo", "xb-", "2748193650-9182736450-", body(24))],
  ["an npm token", token("np", "m_", body(36))],
  ["a private key", token("AGE-SECRET", "-KEY-1", body(58).toUpperCase())],
  ["a private key", KEY.trim()],
  ["a private key", LOCKED.trim()],
  ["a private key", JSON.stringify(LOCKED.trim()).slice(1, -1)],
])("finds and masks %s", (kind, secret) => {
  expect(evidentSecret(`use ${secret} now`)).toBe(kind);
  expect(maskSecrets(`use ${secret} now`)).toBe("use [masked] now");
});

test.each(["-", "env-12-", "12-", "\\n", "\x1b[31m"])("finds a token after %j", (prefix) => {
  expect(evidentSecret(token(prefix, "gh", "p_", body(36)))).toBe("a GitHub token");
});

test("placeholders and near misses don't stop mail", () => {
  const harmless = [
    token("gh", "p_", "x".repeat(36)),
    token("gh", "p_", body(35)),
    token("gh", "p_", body(37)),
    token("AK", "IA", "IOSFODNN7EXAMPLE"),
    `${BEGIN}\n...\n`,
    "password=hunter2",
  ];
  expect(harmless.filter(evidentSecret)).toEqual([]);
});

test.each([
  [`key: ${KEY.slice(0, 100)}`, "key: [masked]"],
  [`cut: ${KEY.slice(40)}next`, "cut: [masked]\nnext"],
  [token("got ey", "J", body(20), ".", body(20), ".", body(20)), "got [masked]"],
  ["Authorization: Basic dTpw\nHost: a", "Authorization: [masked]\nHost: a"],
  ['{"cookie":"a=1; b=2","n":1}', '{"cookie":"[masked]","n":1}'],
  [`sent Bearer ${body(20)}`, "sent Bearer [masked]"],
  ["postgres://shop:p@ss@db/shop", "postgres://shop:[masked]@db/shop"],
  ["DB_PASSWORD=hunter2 /a?api_key=k&b=1", "DB_PASSWORD=[masked] /a?api_key=[masked]&b=1"],
  ['{"clientSecret": "a \\" b"}', '{"clientSecret": "[masked]"}'],
  ['"{\\"token\\":\\"abc\\"}"', '"{\\"token\\":\\"[masked]\\"}"'],
])("masks case %#", (text, masked) => {
  expect(maskSecrets(text)).toBe(masked);
  expect(maskSecrets(masked)).toBe(masked);
});

test("leaves ordinary errors alone", () => {
  const text = "Unexpected token '<' at http://a:80/b (task-runner-for-orders.js:1) max_tokens=5 npm_config_registry";
  expect(maskSecrets(text)).toBe(text);
});

// At this size, a pattern that backtracks takes many times the timeout.
test("megabytes of near misses hold no secret", () => {
  const END = BEGIN.replace("BEGIN", "END");
  const ofKeys = [
    `${BEGIN}a: `,
    END,
    BEGIN + "+".repeat(999),
    "+".repeat(999) + END,
    "M+",
    "\\",
    "b3BlbnNzaC1rZXktdjEA ",
  ];
  for (const unit of ["a", " ", "sk-proj-", "eyJ-", "://a:", 'token="', ...ofKeys]) {
    expect(evidentSecret(unit.repeat(2 ** 22 / unit.length))).toBeUndefined();
    maskSecrets(unit.repeat(2 ** 21 / unit.length));
  }
});
