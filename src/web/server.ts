// The page's HTTP server. It trusts no request: every process on the machine, and every site in the browser, can reach it.
import fs from "node:fs";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import path from "node:path";
import { AipassError, messageOf, misuse } from "../base/errors";
import type { Caller } from "../client/caller";
import { MAX_BODY } from "../message/limits";
import { PACKAGE_DIR } from "../team/install";
import { type Access, bearerOf, isForeign } from "./access";
import { callOf } from "./calls";
import { pageJson } from "./json";
import { streamNews } from "./live";

/** JSON may take six bytes to spell one. */
const MAX_REQUEST = 7 * MAX_BODY;

const HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  // Also makes the browser clear the tab's name, which holds the token, when the tab goes to another site.
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "Cache-Control": "no-store",
};

const FILES = {
  "index.html": "text/html",
  "main.js": "text/javascript",
  "main.css": "text/css",
  "icon.svg": "image/svg+xml",
};

function send(response: ServerResponse, status: number, type: string, body: string | Buffer): void {
  response.writeHead(status, { "Content-Type": `${type}; charset=utf-8` }).end(body);
}

function json(response: ServerResponse, status: number, value: unknown): void {
  send(response, status, "application/json", pageJson(value ?? null));
}

async function inputOf(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_REQUEST) chunks.push(chunk);
  }
  if (size > MAX_REQUEST) misuse("That is too long to send. Attach it with `aipass email --attach`.");
  try {
    return JSON.parse(Buffer.concat(chunks).toString() || "{}");
  } catch {
    return misuse("The request is not JSON.");
  }
}

export function pageServer(operator: () => Caller, access: Access, onOpened: () => void): http.Server {
  // Read now, so that an upgrade can't pair a new page with this server.
  const files = new Map(
    Object.entries(FILES).map(([name, type]) => [
      name === "index.html" ? "/" : `/${name}`,
      { type, bytes: fs.readFileSync(path.join(PACKAGE_DIR, "dist/page", name)) },
    ]),
  );

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    if (isForeign(request)) return json(response, 403, { error: "Only this page itself may ask." });
    const [pathname = "", query] = (request.url ?? "").split("?");
    const route = `${request.method} ${pathname}`;

    const file = request.method === "GET" ? files.get(pathname) : undefined;
    if (file) {
      // The page holds no data. Without a link it stays locked, unless its tab already has the token.
      const locked = pathname === "/" && !access.invites(new URLSearchParams(query).get("code") ?? "");
      return send(response, locked ? 401 : 200, file.type, file.bytes);
    }
    const token = route === "POST /api/open" && access.redeem(bearerOf(request));
    if (token) {
      onOpened();
      return json(response, 200, { token });
    }
    if (!access.admits(bearerOf(request)))
      return json(response, 401, { error: "That needs the link that `aipass monitor --web` prints." });
    if (route === "GET /api/events") return streamNews(() => ({ ...operator(), startsNoWriter: true }), response);
    const call = route.startsWith("POST /api/") ? callOf(pathname.slice("/api/".length)) : undefined;
    if (!call) return json(response, 404, { error: "There is no such call." });
    json(response, 200, await call(operator(), await inputOf(request)));
  }

  return http.createServer((request, response) => {
    respond(request, response).catch((error: unknown) => {
      if (response.headersSent) return void response.end();
      const refused = error instanceof AipassError && (error.code === "refused" || error.code === "usage");
      json(response, refused ? 400 : 500, { error: messageOf(error) });
    });
  });
}
