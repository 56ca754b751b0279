import type { KeyObject } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, quietly } from "../base/errors";
import { readIfExists, writeAtomic } from "../base/files";
import {
  type Certificate,
  certificateLine,
  certifies,
  certify,
  generatePrivateKey,
  gitSigner,
  keyFromLine,
  parsePrivateKey,
  publicKeyLine,
  readCertificate,
} from "../base/openssh";

export interface Key {
  /** `ssh-ed25519 AAAA…`, without a comment. */
  publicKey: string;
  privateKey: KeyObject;
}

export interface Signer {
  /** `ssh-ed25519-cert-v01@openssh.com AAAA…`, without a comment. */
  certificate: string;
  /** An armoured SSH signature that carries the certificate. */
  sign(commit: Buffer): string;
}

/** Keeps an Ed25519 key at `file` and its public half at `file.pub`, as ssh-keygen would. */
export function loadOrCreateKey(file: string, comment: string): Key {
  const privateKey = parseKeyFile(file, readIfExists(file)?.toString() ?? createKeyFile(file, comment));
  const publicKey = publicKeyLine(privateKey);
  if (!readIfExists(`${file}.pub`)?.includes(publicKey)) writeAtomic(`${file}.pub`, `${publicKey} ${comment}\n`);
  return { publicKey, privateKey };
}

/** A member's key, with the team's certificate for it at `file-cert.pub`. */
export function loadOrCreateSigner(file: string, principal: string, teamKey: Key): Signer {
  const { privateKey } = loadOrCreateKey(file, principal);
  const certificateFile = `${file}-cert.pub`;
  let certificate: Buffer = Buffer.from(readIfExists(certificateFile)?.toString().split(" ")[1] ?? "", "base64");
  if (!certifies(certificate, privateKey, principal, teamKey.privateKey)) {
    certificate = certify(privateKey, principal, teamKey.privateKey);
    writeAtomic(certificateFile, `${certificateLine(certificate)} ${principal}\n`);
  }
  return { certificate: certificateLine(certificate), sign: gitSigner(privateKey, certificate) };
}

/** The line of an allowed signers file that trusts every member whom the team key has certified. */
export function allowedSigner(team: string, teamPublicKey: string): string {
  return `*@${team} cert-authority,namespaces="git" ${teamPublicKey}`;
}

function createKeyFile(file: string, comment: string): string {
  const text = generatePrivateKey(comment);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeAtomic(file, text, { mode: 0o600, durable: true });
  return text;
}

function parseKeyFile(file: string, text: string): KeyObject {
  try {
    return parsePrivateKey(text);
  } catch (cause) {
    throw new Error(
      `Cannot use the key ${file}: ${messageOf(cause)}. It was left as it is. ` +
        "Restore it from a backup, or move it away to have a new key made.",
      { cause },
    );
  }
}

export function readCertificateLine(line: string): Certificate {
  return readCertificate(Buffer.from(line.split(" ")[1] ?? "", "base64"));
}

/** The public key that a certificate's line certifies. */
export function certifiedKey(certificate: string): string {
  return readCertificateLine(certificate).key;
}

/** For a key whose private half is on another machine. */
export function certificateFor(publicKey: string, principal: string, teamKey: Key): string {
  return certificateLine(certify(keyFromLine(publicKey), principal, teamKey.privateKey));
}

export const TEAM_KEY = "team.key";
/** The team key's successor, from before the commit that announces it until after. No member's name has an underscore. */
export const NEXT_TEAM_KEY = "team_next.key";

/** The public halves of the team keys in this folder: none if they are lost, or hidden by a sandbox. */
export function heldTeamKeys(dir: string): string[] {
  // In this order, so that the successor taking over hides neither.
  return [NEXT_TEAM_KEY, TEAM_KEY].flatMap((name) => {
    const line = quietly(() => readFileSync(join(dir, `${name}.pub`), "utf8"));
    return line?.split(" ", 2).join(" ") ?? [];
  });
}
