import { expect, test } from "vitest";
import { evidentSecret, maskSecrets } from "../../src/message/secrets";
import { makeTeam, scratch } from "../support/team";
import { FORMS, harmlessCases, keyCases, shellIn } from "./key-cases";

test("every kind of key is found in every form, and masking leaves none of its lines", () => {
  const cases = keyCases(scratch());
  expect(cases).toHaveLength(8 * Object.keys(FORMS).length);
  expect(cases.filter(({ text }) => evidentSecret(text) !== "a private key").map(({ name }) => name)).toEqual([]);
  const leaks = cases.filter(({ key, text }) => {
    const masked = maskSecrets(text);
    return key.match(/^[\w+/]{60,}$/gm).some((line) => masked.includes(line));
  });
  expect(leaks.map(({ name }) => name)).toEqual([]);
});

test("a key with no markers is known by its start, in text and in DER", () => {
  const sh = shellIn(scratch());
  const texts = [
    "ssh-keygen -q -t ed25519 -N '' -f id; grep -v PRIVATE id",
    "grep -v PRIVATE id | tr -d '\\n'",
    "openssl genpkey -algorithm RSA | grep -nv PRIVATE",
    "openssl genpkey -algorithm ed25519 | grep -v PRIVATE | sed 's/^/KEY=/'",
    "openssl genpkey -algorithm RSA -outform DER",
    "openssl ecparam -name secp384r1 -genkey -noout -outform DER",
  ].map((line) => sh(line));
  expect(texts.map(evidentSecret)).toEqual(Array(6).fill("a private key"));
});

test("mail that only talks about keys passes", () => {
  const texts = harmlessCases(scratch());
  expect(texts).toHaveLength(26);
  expect(texts.filter(evidentSecret)).toEqual([]);
});

test("a diff that removes a key is refused as a body, an attachment and a task's text", async () => {
  const t = await makeTeam();
  const sh = shellIn(scratch());
  const input = sh("git init -q; ssh-keygen -q -t ed25519 -N '' -f k; git add k; rm k; git diff");
  t.put("agents/api/change.diff", input);
  for (const args of [
    ["email", "@all", "Subject", "--body-file", "-"],
    ["email", "@all", "Subject", "--attach", "change.diff"],
    ["task", "add", "Title", "--body-file", "-"],
    ["remember", input],
  ])
    expect(await t.aipass(args, { input, as: "api" })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("a private key"),
    });
  expect(t.audit("log", "-p")).not.toContain("PRIVATE KEY");
  await t.json(["email", "@web", "Subject", "--body-file", "-", "--allow-secret"], { input });
  expect(t.commits("mail")).toHaveLength(1);
});
