// Who may use the page. A link passes through command lines and the browser's history, which agents can read, so its
// code works once and briefly. The token that it buys is only ever in memory, here and in the page.
import { createHash, randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";

export const LINK_MINUTES = 10;

const secret = (): string => randomBytes(24).toString("base64url");
/** Compared as hashes, so the time that a comparison takes tells nothing. */
const hashOf = (text: string): string => createHash("sha256").update(text).digest("hex");

export class Access {
  private link: { hash: string; until: number } | undefined;
  private readonly tokens = new Set<string>();

  /** The code of a new link, which replaces any that is unused. */
  invite(): string {
    const code = secret();
    this.link = { hash: hashOf(code), until: Date.now() + LINK_MINUTES * 60_000 };
    return code;
  }

  invites(code: string): boolean {
    return this.link?.hash === hashOf(code) && Date.now() < this.link.until;
  }

  redeem(code: string): string | undefined {
    if (!this.invites(code)) return undefined;
    this.link = undefined;
    const token = secret();
    this.tokens.add(hashOf(token));
    return token;
  }

  admits(token: string): boolean {
    return this.tokens.has(hashOf(token));
  }
}

/** Not a cookie: a browser sends those to every port of the host, an agent's dev server included. */
export function bearerOf({ headers }: IncomingMessage): string {
  return /^Bearer (\S+)$/.exec(headers.authorization ?? "")?.[1] ?? "";
}

/** Another Host is a name that someone pointed at this machine. Any port will do, so that a tunnel can be used. */
export function isForeign({ headers: { host = "", origin } }: IncomingMessage): boolean {
  return !/^(127\.0\.0\.1|localhost)(:\d{1,5})?$/.test(host) || (origin !== undefined && origin !== `http://${host}`);
}
