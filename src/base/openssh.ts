// OpenSSH's encodings for Ed25519: PROTOCOL.key, PROTOCOL.certkeys and PROTOCOL.sshsig in its source.
import { createPrivateKey, createPublicKey, hash, type KeyObject, randomBytes, sign, verify } from "node:crypto";

const KEY_TYPE = "ssh-ed25519";
const CERTIFICATE_TYPE = "ssh-ed25519-cert-v01@openssh.com";
const USER_CERTIFICATE = 1;
const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const SPKI_PREFIX = Buffer.from("302a300506032b6570032100", "hex");
const UNENCRYPTED_KEY = Buffer.concat([Buffer.from("openssh-key-v1\0"), strings("none", "none", ""), uint32(1)]);
const SSHSIG = Buffer.from("SSHSIG");
const SSHSIG_SCOPE = strings("git", "", "sha512");

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function strings(...values: (Buffer | string)[]): Buffer {
  return Buffer.concat(values.flatMap((value) => [uint32(Buffer.byteLength(value)), Buffer.from(value)]));
}

class Reader {
  constructor(private rest: Buffer) {}

  take(length: number): Buffer {
    if (length > this.rest.length) throw new Error("it is cut short");
    const taken = this.rest.subarray(0, length);
    this.rest = this.rest.subarray(length);
    return taken;
  }

  get left(): number {
    return this.rest.length;
  }

  string(): Buffer {
    return this.take(this.take(4).readUInt32BE());
  }
}

function armour(label: string, bytes: Buffer): string {
  const lines = bytes.toString("base64").match(/.{1,70}/g) ?? [];
  return `-----BEGIN ${label}-----\n${lines.join("\n")}\n-----END ${label}-----\n`;
}

function rawPublicKey(key: KeyObject): Buffer {
  return (key.type === "public" ? key : createPublicKey(key)).export({ format: "der", type: "spki" }).subarray(-32);
}

function publicBlob(key: KeyObject): Buffer {
  return strings(KEY_TYPE, rawPublicKey(key));
}

function signatureBlob(key: KeyObject, data: Buffer): Buffer {
  return strings(KEY_TYPE, sign(null, data, key));
}

function keyFromSeed(seed: Buffer): KeyObject {
  return createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seed]), format: "der", type: "pkcs8" });
}

export function publicKeyLine(key: KeyObject): string {
  return `${KEY_TYPE} ${publicBlob(key).toString("base64")}`;
}

export function certificateLine(certificate: Buffer): string {
  return `${CERTIFICATE_TYPE} ${certificate.toString("base64")}`;
}

/** The text of a new, unencrypted private key file. */
export function generatePrivateKey(comment: string): string {
  const seed = randomBytes(32);
  const raw = rawPublicKey(keyFromSeed(seed));
  const check = randomBytes(4);
  const secret = Buffer.concat([check, check, strings(KEY_TYPE, raw, Buffer.concat([seed, raw]), comment)]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7]).subarray(0, -secret.length & 7);
  const keys = strings(strings(KEY_TYPE, raw), Buffer.concat([secret, padding]));
  return armour("OPENSSH PRIVATE KEY", Buffer.concat([UNENCRYPTED_KEY, keys]));
}

export function parsePrivateKey(text: string): KeyObject {
  const base64 = /-----BEGIN OPENSSH PRIVATE KEY-----([^-]+)-----END OPENSSH PRIVATE KEY-----/.exec(text)?.[1];
  if (base64 === undefined) throw new Error("it is not an OpenSSH private key");
  const file = new Reader(Buffer.from(base64, "base64"));
  if (!file.take(UNENCRYPTED_KEY.length).equals(UNENCRYPTED_KEY)) throw new Error("it is encrypted or damaged");
  const declared = file.string();
  const secret = new Reader(file.string());
  secret.take(8); // Two check words, which only detect a wrong passphrase.
  if (secret.string().toString() !== KEY_TYPE) throw new Error("it is not an Ed25519 key");
  secret.string();
  const key = keyFromSeed(new Reader(secret.string()).take(32));
  if (!publicBlob(key).equals(declared)) throw new Error("its private and public halves do not match");
  return key;
}

/** A user certificate that is valid forever. */
export function certify(
  key: KeyObject,
  principal: string,
  authority: KeyObject,
  nonce: Buffer = randomBytes(32),
  serial: Buffer = randomBytes(8),
): Buffer {
  const body = Buffer.concat([
    strings(CERTIFICATE_TYPE, nonce, rawPublicKey(key)),
    serial,
    uint32(USER_CERTIFICATE),
    strings(principal, strings(principal)),
    Buffer.alloc(8, 0x00), // valid after
    Buffer.alloc(8, 0xff), // valid before
    strings("", "", "", publicBlob(authority)),
  ]);
  return Buffer.concat([body, strings(signatureBlob(authority, body))]);
}

/** Ed25519 is deterministic, so issuing again with the same nonce and serial checks every field and the signature. */
export function certifies(certificate: Buffer, key: KeyObject, principal: string, authority: KeyObject): boolean {
  try {
    const fields = new Reader(certificate);
    fields.string();
    const nonce = fields.string();
    fields.string();
    return certify(key, principal, authority, nonce, fields.take(8)).equals(certificate);
  } catch {
    return false;
  }
}

/** Returns a function that makes armoured signatures in the namespace `git`. */
export function gitSigner(key: KeyObject, certificate: Buffer): (data: Buffer) => string {
  const header = Buffer.concat([SSHSIG, uint32(1), strings(certificate), SSHSIG_SCOPE]);
  return (data: Buffer): string =>
    armour("SSH SIGNATURE", Buffer.concat([header, strings(signatureBlob(key, signedForGit(data)))]));
}

function signedForGit(data: Buffer): Buffer {
  return Buffer.concat([SSHSIG, SSHSIG_SCOPE, strings(hash("sha512", data, "buffer"))]);
}

/** As `ssh-keygen -l` shows it. */
export function fingerprint(publicKey: string): string {
  const blob = Buffer.from(publicKey.split(" ")[1] ?? "", "base64");
  return `SHA256:${hash("sha256", blob, "base64").replace(/=+$/, "")}`;
}

/** What a certificate says. Both keys are `ssh-ed25519 AAAA…` lines. */
export interface Certificate {
  principal: string;
  key: string;
  authority: string;
  verifier: KeyObject;
}

function keyFromRaw(raw: Buffer): KeyObject {
  return createPublicKey({ key: Buffer.concat([SPKI_PREFIX, raw]), format: "der", type: "spki" });
}

export function keyFromLine(publicKey: string): KeyObject {
  return keyFromRaw(ed25519In(Buffer.from(publicKey.split(" ")[1] ?? "", "base64")));
}

/** The bytes in a blob that names its type first. */
function ed25519In(blob: Buffer): Buffer {
  const fields = new Reader(blob);
  if (fields.string().toString() !== KEY_TYPE) throw new Error("it is not Ed25519");
  return fields.string();
}

/** Throws unless the authority that it names has signed it. */
export function readCertificate(bytes: Buffer): Certificate {
  const fields = new Reader(bytes);
  if (fields.string().toString() !== CERTIFICATE_TYPE) throw new Error("it is not a certificate");
  fields.string(); // nonce
  const raw = fields.string();
  fields.take(12); // serial, type
  fields.string(); // key id
  const principal = new Reader(fields.string()).string().toString();
  fields.take(16); // validity
  for (let unused = 0; unused < 3; unused++) fields.string();
  const authority = fields.string();
  const body = bytes.subarray(0, bytes.length - fields.left);
  if (!verify(null, body, keyFromRaw(ed25519In(authority)), ed25519In(fields.string())))
    throw new Error("it is forged");
  const line = (blob: Buffer): string => `${KEY_TYPE} ${blob.toString("base64")}`;
  return { principal, key: line(strings(KEY_TYPE, raw)), authority: line(authority), verifier: keyFromRaw(raw) };
}

/** A few certificates sign all of history, and reading one costs more than checking a signature. */
const certificates = new Map<string, Certificate>();

/** The certificate under which `data` was signed in the namespace `git`; none if the signature is not good. */
export function gitSignedBy(signature: Buffer, data: Buffer): Certificate | undefined {
  try {
    const fields = new Reader(signature);
    if (!fields.take(SSHSIG.length + 4).equals(Buffer.concat([SSHSIG, uint32(1)]))) return undefined;
    const bytes = fields.string();
    const name = bytes.toString("latin1");
    const certificate = certificates.get(name) ?? readCertificate(bytes);
    if (certificates.size > 2000) certificates.clear();
    certificates.set(name, certificate);
    if (!fields.take(SSHSIG_SCOPE.length).equals(SSHSIG_SCOPE)) return undefined;
    return verify(null, signedForGit(data), certificate.verifier, ed25519In(fields.string())) ? certificate : undefined;
  } catch {
    return undefined;
  }
}
