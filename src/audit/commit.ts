import type { Signer } from "../team/keys";

export interface Person {
  name: string;
  email: string;
}

export interface CommitDetails {
  author: Person;
  committer: Person;
  time: Date;
  /** Stored exactly as given. By git's custom it ends with a newline. */
  message: string;
  signer: Signer;
}

export interface ParsedCommit {
  tree: string;
  parent: string | null;
  message: string;
}

export function encodeCommit(details: CommitDetails, tree: string, parent: string | null): Buffer {
  const { author, committer, time, message, signer } = details;
  if (message.includes("\0")) throw new Error("A commit message cannot hold a NUL character.");
  const headers =
    `tree ${tree}\n${parent === null ? "" : `parent ${parent}\n`}` +
    `author ${identity(author, time)}\ncommitter ${identity(committer, time)}\n`;
  const signature = signer.sign(Buffer.from(`${headers}\n${message}`));
  return Buffer.from(`${headers}gpgsig ${signature.trimEnd().replaceAll("\n", "\n ")}\n\n${message}`);
}

/** The audit is one line of history, so only the first parent counts. */
export function parseCommit(bytes: Buffer): ParsedCommit {
  const gap = bytes.indexOf("\n\n");
  return {
    tree: bytes.toString("latin1", 5, 45),
    parent: bytes.toString("latin1", 46, 53) === "parent " ? bytes.toString("latin1", 53, 93) : null,
    message: gap < 0 ? "" : bytes.toString("utf8", gap + 2),
  };
}

function identity({ name, email }: Person, time: Date): string {
  // A newline here would let a name add headers to a signed commit.
  if (/[<>\n\0]/.test(name + email)) throw new Error(`Git cannot record ${JSON.stringify(`${name} ${email}`)}.`);
  const seconds = Math.floor(time.getTime() / 1000);
  if (!(seconds >= 0)) throw new Error(`Git cannot record the time ${time}.`);
  return `${name} <${email}> ${seconds} +0000`;
}
