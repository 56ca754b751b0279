// Finds private keys in text from anywhere. A diff, a log or a quote may put anything around a key's lines, so only the
// lines themselves count. Every pattern is bounded, and each stretch between two markers is read once.

/** `-----BEGIN CERTIFICATE-----` and the like, and the line that starts the secret part of a PuTTY key. */
const MARKER = /---- ?(BEGIN|END) ([A-Z0-9 ]{1,40})----|Private-Lines: \d/g;
/** How far from its marker a key's first or last full line may lie: room for two headers, each with a long prefix. */
const REACH = 1200;
/** As wide as OpenSSL, OpenSSH or MIME makes a line. A diff's `+` and a comment's `//` are base64 too. */
const FULL_LINE = /(?<![A-Za-z0-9+/]|sha384-)[+/]{0,3}[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6}){0,2}(?![A-Za-z0-9+/])/g;
/** With no word between it and the marker, any width will do: the key may be unwrapped or cut short. */
const FIRST_RUN = /^[^A-Za-z]{0,80}?(?:[\w-]{1,20}: .{0,200}\n[^A-Za-z]{0,80}?){0,2}([A-Za-z0-9+/]{40,80})/;
const LAST_RUN = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}(?=[^A-Za-z0-9+/][^A-Za-z]{0,80}$|$)/g;

/** The base64 of a DER sequence, of "openssh-key-v1" or of "-----BEGIN ", as in a Kubernetes secret. */
const START = /(?<![A-Za-z0-9])(?:M[A-Za-z0-9+/]{59}|b3BlbnNzaC1rZXktdjEA|LS0tLS1CRUdJTi[A-Za-z0-9+/]{46})/g;
/** A sequence that opens with a version, as in PKCS #8, PKCS #1 and SEC 1. Certificates and public keys don't. */
const PRIVATE_DER = /^30(?:[0-7].|81..|82....)0201(?:0[01]30..06|0002(?:41|8[12])|0104(?:1c|20|30|42))/;

export const PLACEHOLDER = /example|placeholder|redacted|dummy|your[_-]|x{6}|0{8}|12345678|abcdefgh/i;

/** `matchAll` copies its pattern, which takes longer than finding nothing in a message. */
export function matchesIn(text: string, pattern: RegExp): Iterable<RegExpExecArray> {
  return text.search(pattern) < 0 ? [] : text.matchAll(pattern);
}

/** Two fifths of base64 are capitals, and two fifths small letters. Hashes in hex, paths and names are not like that. */
export function looksEncoded(run: string): boolean {
  const isCommon = (letters: RegExp): boolean => (run.match(letters)?.length ?? 0) >= run.length / 7;
  return isCommon(/[A-Z]/g) && isCommon(/[a-z]/g) && new Set(run).size >= 8 && !PLACEHOLDER.test(run);
}

function hasFullLines(text: string, least: number): boolean {
  return (text.match(FULL_LINE) ?? []).filter(looksEncoded).length >= least;
}

function followsBegin(text: string): boolean {
  return hasFullLines(text, 1) || looksEncoded(FIRST_RUN.exec(text)?.[1] ?? "");
}

function precedesEnd(text: string): boolean {
  return hasFullLines(text, 1) || looksEncoded(text.match(LAST_RUN)?.at(-1) ?? "");
}

function hasMarkedKey(text: string): boolean {
  let [from, begun] = [0, false];
  for (const { index, 0: marker, 1: side, 2: label } of matchesIn(text, MARKER)) {
    const isPrivate = label?.includes("PRIVATE KEY") ?? true;
    const between = text.slice(from, index);
    if (begun && followsBegin(between.slice(0, REACH))) return true;
    if (isPrivate && side === "END" && precedesEnd(between.slice(-REACH))) return true;
    [from, begun] = [index + marker.length, isPrivate && side !== "END"];
  }
  return begun && followsBegin(text.slice(from, from + REACH));
}

function isPrivateDer(bytes: Buffer): boolean {
  return PRIVATE_DER.test(bytes.toString("hex"));
}

/** A key that has lost its markers is known by how it starts. */
function hasBareKey(text: string): boolean {
  let readTo = 0;
  for (const { index, 0: start } of matchesIn(text, START)) {
    const bytes = Buffer.from(start, "base64");
    if (start.startsWith("M")) {
      if (isPrivateDer(bytes) && looksEncoded(start)) return true;
    } else if (start.startsWith("L")) {
      if (bytes.includes("PRIVATE KEY")) return true;
    } else if (index >= readTo) {
      // The first line of an OpenSSH key is the same in all, and no secret.
      readTo = index + REACH;
      const rest = text.slice(index, readTo);
      if (/^[A-Za-z0-9+/]{200}/.test(rest) || hasFullLines(rest, 3)) return true;
    }
  }
  return false;
}

/** `text` may be a binary file, read as Latin-1. */
export function holdsPrivateKey(text: string): boolean {
  return isPrivateDer(Buffer.from(text.slice(0, 16), "latin1")) || hasMarkedKey(text) || hasBareKey(text);
}
