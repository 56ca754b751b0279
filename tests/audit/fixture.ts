import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Audit, type AuditFile, type NewCommit } from "../../src/audit/audit";
import { createAudit } from "../../src/audit/create";
import { writeSigners } from "../../src/audit/signers";
import { allowedSigner, loadOrCreateKey, loadOrCreateSigner } from "../../src/team/keys";

export interface Fixture {
  gitDir: string;
  ref: string;
  packFolder: string;
  open(): Audit;
  commit(message: string, files?: AuditFile[]): NewCommit;
  git(args: string[], input?: string): string;
  /** What `git fsck --strict` has to say, dangling objects included. */
  fsck(): string;
  /** The extensions of the files among the packs, sorted. */
  packFiles(): string[];
}

export function pass(): void {}

export function mail(to: string, name: string, text: string = `Body of ${name}\n`): AuditFile {
  return { folder: `mail/${to}`, entries: [{ name, bytes: Buffer.from(text) }] };
}

/** A new audit for the team `acme`, in a folder whose name needs quoting. Removed when the test ends. */
export async function createFixture(): Promise<Fixture> {
  const home = mkdtempSync(join(tmpdir(), 'audit "é" #; '));
  const opened: Audit[] = [];
  onTestFinished(() => {
    for (const audit of opened) audit.close();
    rmSync(home, { recursive: true, force: true });
  });

  const gitDir = join(home, "audit", ".git");
  const packFolder = join(gitDir, "objects", "pack");
  await createAudit(gitDir);
  const teamKey = loadOrCreateKey(join(home, "keys", "team"), "acme");
  const signer = loadOrCreateSigner(join(home, "keys", "api"), "api@acme", teamKey);
  writeSigners(gitDir, [allowedSigner("acme", teamKey.publicKey)]);

  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C" };
  const git = (args: string[], input?: string): string =>
    execFileSync("git", ["-C", join(home, "audit"), "-c", "core.quotePath=false", ...args], {
      env,
      input,
      encoding: "utf8",
      stdio: "pipe",
    }).trimEnd();

  return {
    gitDir,
    packFolder,
    ref: join(gitDir, "refs", "heads", "main"),
    git,
    open: (): Audit => {
      const audit = new Audit(gitDir);
      opened.push(audit);
      return audit;
    },
    commit: (message: string, files: AuditFile[] = []): NewCommit => ({
      author: { name: "api", email: "api@acme" },
      committer: { name: "aipass", email: "aipass@acme" },
      time: new Date("2026-01-02T03:04:05Z"),
      message,
      files,
      signer,
    }),
    fsck: (): string => execFileSync("sh", ["-c", "git fsck --strict 2>&1"], { cwd: gitDir, env, encoding: "utf8" }),
    packFiles: (): string[] =>
      readdirSync(packFolder)
        .map((file) => file.replace(/^pack-\w+\./, ""))
        .sort(),
  };
}
