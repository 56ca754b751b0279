// The entry of dist/age.js, which a team on one machine never loads. A machine's age key is its Ed25519 team key in
// X25519 form, so whoever can check its signatures can also seal to it, and there is no second key to hand out.
import type { KeyObject } from "node:crypto";
import { ed25519 } from "@noble/curves/ed25519.js";
import { bech32 } from "@scure/base";
import { Decrypter, Encrypter } from "age-encryption";

function raw(key: KeyObject, half: "x" | "d"): Buffer {
  return Buffer.from(key.export({ format: "jwk" })[half] ?? "", "base64url");
}

export function encrypt(publicKey: KeyObject, bytes: Buffer): Promise<Uint8Array> {
  const encrypter = new Encrypter();
  encrypter.addRecipient(bech32.encodeFromBytes("age", ed25519.utils.toMontgomery(raw(publicKey, "x"))));
  return encrypter.encrypt(bytes);
}

export function decrypt(privateKey: KeyObject, bytes: Buffer): Promise<Uint8Array> {
  const secret = ed25519.utils.toMontgomerySecret(raw(privateKey, "d"));
  const decrypter = new Decrypter();
  decrypter.addIdentity(bech32.encodeFromBytes("AGE-SECRET-KEY-", secret).toUpperCase());
  return decrypter.decrypt(bytes);
}
