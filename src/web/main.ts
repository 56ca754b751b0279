// `aipass monitor --web`, in a bundle of its own.

import { once } from "node:events";
import fs from "node:fs";
import type { AddressInfo } from "node:net";
import { fail, refuse } from "../base/errors";
import { errorCode } from "../base/files";
import { warn, write } from "../base/terminal";
import { operatorAt, type Place } from "../client/caller";
import { ping } from "../client/link";
import { overLimit } from "../message/limits";
import { requireSetUp } from "../team/install";
import { Access, LINK_MINUTES } from "./access";
import { pageServer } from "./server";

/** What a terminal takes on one line. */
const MAX_LINE = 4096;

function onEnter(then: () => void): void {
  let size = 0;
  process.stdin.on("error", () => {});
  process.stdin.on("data", (keys: Buffer) => {
    const end = keys.lastIndexOf("\n");
    size = end < 0 ? size + keys.length : keys.length - end - 1;
    if (end >= 0) then();
    if (size <= MAX_LINE) return;
    warn(overLimit("A line of input is", MAX_LINE, "No more is read. For another link, start the page again."));
    process.stdin.destroy();
  });
}

/** Prints the page's link, and serves it until the process is ended. */
export async function serve(
  place: Place,
  { port = 0, json = false }: { port?: number; json?: boolean },
): Promise<void> {
  const { team } = operatorAt(place);
  requireSetUp(team.paths);
  if (fs.fstatSync(1).isFile())
    refuse("The page's link would be written to a file, where agents could read it. Run this in a terminal.");

  // Only now: a writer that the operator stops later stays stopped. If it can't start, the page says so.
  await ping(operatorAt(place)).catch(() => {});
  const access = new Access();
  const server = pageServer(
    () => operatorAt(place),
    access,
    () =>
      write(json ? 2 : 1, `The link was used at ${new Date().toLocaleTimeString()}. If not by you, press Ctrl-C.\n`),
  );
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error: unknown) => {
    const why = errorCode(error) === "EADDRINUSE" ? "is in use" : `can't be opened (${errorCode(error)})`;
    fail(`Port ${port} ${why}. Give another with --port, or leave that out to get a free one.`);
  });

  const invite = (): void => {
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/?code=${access.invite()}`;
    const text = `Open ${url}\nThe link works once, within ${LINK_MINUTES} minutes. Enter prints another; Ctrl-C ends the page.`;
    write(1, `${json ? JSON.stringify({ url }) : text}\n`);
  };
  invite();
  onEnter(invite);
  await once(server, "close");
}
