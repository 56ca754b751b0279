import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { readIfExists, writeAtomic } from "../team/files";

/** Tells stock git whom to trust, so that `git log --show-signature` needs no set-up. */
export function writeSigners(gitDir: string, lines: string[]): void {
  const folder = resolve(gitDir, "aipass");
  const signers = resolve(folder, "allowed_signers");
  // Absolute, because git resolves this setting against the caller's working directory.
  const quoted = `"${signers.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  mkdirSync(folder, { recursive: true });
  update(signers, lines.map((line) => `${line}\n`).join(""));
  update(resolve(folder, "config"), `[gpg]\n\tformat = ssh\n[gpg "ssh"]\n\tallowedSignersFile = ${quoted}\n`);
}

function update(file: string, text: string): void {
  if (readIfExists(file)?.toString() !== text) writeAtomic(file, text, { durable: true });
}
