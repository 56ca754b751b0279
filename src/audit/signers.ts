import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { writeIfChanged } from "../base/files";

/** Tells stock git whom to trust, so that `git log --show-signature` needs no set-up. */
export function writeSigners(gitDir: string, lines: string[]): void {
  const folder = resolve(gitDir, "aipass");
  const signers = resolve(folder, "allowed_signers");
  // Absolute, because git resolves this setting against the caller's working directory.
  const quoted = `"${signers.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  mkdirSync(folder, { recursive: true });
  writeIfChanged(signers, lines.map((line) => `${line}\n`).join(""));
  writeIfChanged(resolve(folder, "config"), `[gpg]\n\tformat = ssh\n[gpg "ssh"]\n\tallowedSignersFile = ${quoted}\n`);
}
