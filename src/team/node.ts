// Homebrew and version managers keep each Node in a folder of its own, which an upgrade removes.
// Only Nodes beside the recorded one are trusted to replace it: whoever can write there could write that one too.
// The PATH is never searched, since it may lead into the project, or to a shim that obeys the project's files.

import fs from "node:fs";
import path from "node:path";
import { within } from "../base/files";
import { shellWord } from "../base/text";

/** As in Cellar/node@22/22.1.0_1/bin/node, or node-versions/v22.1.0/installation/bin/node. */
const VERSIONED = /^(.*node[^/]*(?:\/versions)?\/v?)\d+\.\d[\d._]*((?:\/[^/]+)?\/bin\/node)$/;
/** The versions that this package runs on, oldest first. */
const SUPPORTED = ["20.19.*", "20.[2-9][0-9].*", "2[2-9].*", "[3-9][0-9].*"];

/** As a shell says that there is no such program. */
export const NO_NODE = 127;

/** A script that starts `node`, or once that is gone, a Node beside it. Nothing, if it has no such place. */
export function nodeLauncher(node: string, project: string): string | undefined {
  const [, before, after = ""] = VERSIONED.exec(node) ?? [];
  // A merge could bring a newer "Node" into the project.
  if (!before || within(project, node)) return undefined;
  const others = SUPPORTED.map((version) => shellWord(before) + version + shellWord(after));
  return `#!/bin/sh
unset PWD OLDPWD SHLVL
[ -x ${shellWord(node)} ] && exec ${shellWord(node)} "$@"
aipass_node=
for aipass_other in ${others.join(" ")}; do
  [ -x "$aipass_other" ] && aipass_node=$aipass_other
done
[ -n "$aipass_node" ] && exec "$aipass_node" "$@"
echo ${shellWord(`${node} is gone, and no other Node lies beside it. Operator: run aipass init.`)} >&2
exit ${NO_NODE}
`;
}

/** The PATH with this Node's folder in place of a removed one beside it, so that runs and checks still find `npm`. */
export function withPresentNode(search: string): string {
  const place = VERSIONED.exec(process.execPath)?.[1];
  const isRemoved = (dir: string): boolean => VERSIONED.exec(`${dir}/node`)?.[1] === place && !fs.existsSync(dir);
  const present = (dir: string): string => (place && isRemoved(dir) ? path.dirname(process.execPath) : dir);
  return search.split(path.delimiter).map(present).join(path.delimiter);
}
