import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { allowedSigner, type Key, loadOrCreateKey, loadOrCreateSigner } from "../../src/team/keys";

let home: string;
let file: string;
let team: Key;

beforeEach(() => {
  home = fs.mkdtempSync(join(tmpdir(), "keys-"));
  file = join(home, "api");
  team = loadOrCreateKey(join(home, "team"), "acme");
});

afterEach(() => fs.rmSync(home, { recursive: true, force: true }));

function sshKeygen(args: string[], input?: string): string {
  const env = { PATH: process.env.PATH, HOME: home };
  return execFileSync("ssh-keygen", args, { cwd: home, env, input, encoding: "utf8", stdio: "pipe" });
}

test("ssh-keygen reads our private keys, whatever padding the comment needs", () => {
  for (let length = 1; length <= 8; length++) {
    const comment = "c".repeat(length);
    const { publicKey } = loadOrCreateKey(file + length, comment);
    expect(sshKeygen(["-y", "-f", file + length])).toBe(`${publicKey} ${comment}\n`);
    expect(fs.statSync(file + length).mode & 0o777).toBe(0o600);
  }
});

test("we read ssh-keygen's key, and restore its public file", () => {
  sshKeygen(["-t", "ed25519", "-N", "", "-C", "api", "-f", file]);
  const theirs = fs.readFileSync(`${file}.pub`, "utf8");
  fs.rmSync(`${file}.pub`);
  expect(`${loadOrCreateKey(file, "api").publicKey} api\n`).toBe(theirs);
  expect(fs.readFileSync(`${file}.pub`, "utf8")).toBe(theirs);
});

test("a key that cannot be used is named and left alone", () => {
  sshKeygen(["-t", "ed25519", "-a", "1", "-N", "passphrase", "-f", "encrypted"]);
  sshKeygen(["-t", "ecdsa", "-N", "", "-f", "ecdsa"]);
  const read = (name: string): string => fs.readFileSync(join(home, name), "utf8");
  const lines = read("team").split("\n");
  const otherSeed = lines.with(4, `${lines[4]?.slice(0, 10)}AAAAAAAA${lines[4]?.slice(18)}`);

  for (const text of ["", lines.toSpliced(3, 1).join("\n"), otherSeed.join("\n"), read("encrypted"), read("ecdsa")]) {
    fs.writeFileSync(file, text);
    expect(() => loadOrCreateKey(file, "api")).toThrow(`Cannot use the key ${file}`);
    expect(read("api")).toBe(text);
  }
});

test("ssh-keygen accepts the certificate, and the signature only under its principal", () => {
  const signer = loadOrCreateSigner(file, "api@acme", team);
  const details = sshKeygen(["-L", "-f", `${file}-cert.pub`]);
  expect(details).toMatch(/user certificate.*Valid: forever\s+Principals:\s+api@acme\s+Critical Options: \(none\)/s);

  fs.writeFileSync(join(home, "signers"), `${allowedSigner("acme", team.publicKey)}\n`);
  fs.writeFileSync(join(home, "signature"), signer.sign(Buffer.from("text")));
  const verify = (principal: string, text: string): string =>
    sshKeygen(["-Y", "verify", "-f", "signers", "-I", principal, "-n", "git", "-s", "signature"], text);
  expect(verify("api@acme", "text")).toContain('Good "git" signature for api@acme');
  expect(() => verify("web@acme", "text")).toThrow();
  expect(() => verify("api@acme", "other text")).toThrow();
});

test("a certificate is reused until it is damaged or its key, principal or team key changes", () => {
  const issued = new Set<string>();
  const load = (principal: string, teamKey: Key): number =>
    issued.add(loadOrCreateSigner(file, principal, teamKey).certificate).size;
  const otherTeam = loadOrCreateKey(join(home, "other"), "other");

  expect(load("api@acme", team)).toBe(1);
  expect(load("api@acme", team)).toBe(1);
  expect(load("web@acme", team)).toBe(2);
  expect(load("web@acme", otherTeam)).toBe(3);
  fs.rmSync(file);
  expect(load("web@acme", otherTeam)).toBe(4);
  fs.truncateSync(`${file}-cert.pub`, 60);
  expect(load("web@acme", otherTeam)).toBe(5);
  expect(load("web@acme", otherTeam)).toBe(5);
});
