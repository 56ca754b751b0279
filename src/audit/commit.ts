import type { Signer } from "../team/keys";

interface Person {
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

const SIGNED =
  /^(tree \w{40}\n(?:parent \w{40}\n)?author [^<\n]*<([^>\n]*)>.*\ncommitter .*\n)gpgsig -----BEGIN SSH SIGNATURE-----\n([\w+/= \n]+)-----END SSH SIGNATURE-----\n$/;

/** A commit's author, its signature, and the bytes that this signs. None unless it has just the headers that we write. */
export function splitSigned(bytes: Buffer): { email: string; signature: Buffer; signed: Buffer } | undefined {
  const end = bytes.indexOf("\n\n") + 1;
  const [, headers, email = "", base64 = ""] = SIGNED.exec(bytes.toString("latin1", 0, end)) ?? [];
  if (!headers) return undefined;
  const signed = Buffer.concat([bytes.subarray(0, headers.length), bytes.subarray(end)]);
  return { email, signature: Buffer.from(base64, "base64"), signed };
}
