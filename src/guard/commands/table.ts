// Finds a command's entry, and runs it.

import { Call, type Handler } from "../shell/call";
import { type Io, type Shell, type Status, spend, unknownText } from "../shell/state";
import { aipassCommands } from "./aipass";
import { archiveCommands } from "./archives";
import { builtins } from "./builtins";
import { fileCommands } from "./files";
import { findCommands } from "./find";
import { gitCommands } from "./git";
import { interpreters, runWritten } from "./interpreters";
import { nodePackageCommands } from "./node-packages";
import { packageCommands } from "./packages";
import { textCommands } from "./text";
import { toolchainCommands } from "./toolchains";
import { wrappers } from "./wrappers";

const TABLES = [
  builtins,
  fileCommands,
  textCommands,
  gitCommands,
  aipassCommands,
  findCommands,
  wrappers,
  interpreters,
  nodePackageCommands,
  packageCommands,
  archiveCommands,
  toolchainCommands,
];
const entries = new Map<string, Handler>();
let loaded = 0;

/** Tables are built only as far as a line needs them, since start-up is most of the guard's time. */
function entryFor(name: string): Handler | undefined {
  while (!entries.has(name) && loaded < TABLES.length) {
    for (const [names, handler] of Object.entries(TABLES[loaded++]?.() ?? {})) {
      for (const each of names.split(" ")) entries.set(each, handler);
    }
  }
  return entries.get(name);
}

function callFunction(call: Call): boolean {
  const { shell, program, args } = call;
  const body = shell.functions.get(program);
  if (!body) return false;
  const outer = { args: shell.args, functions: shell.functions };
  // Inside itself a function is an unknown command, so recursion ends.
  const functions = new Map(outer.functions);
  functions.delete(program);
  Object.assign(shell, { args: [outer.args[0], ...args], functions });
  call.status = shell.scene.run(body, shell, call.io);
  call.printed = true;
  Object.assign(shell, outer, { halt: shell.halt === "exit" ? "exit" : undefined });
  return true;
}

export function execute([program = "", ...args]: string[], shell: Shell, io: Io): Status {
  const call = new Call(program, args, shell, io);
  shell.scene.depth++;
  spend(shell.scene, 1 + args.length / 50);
  if (!callFunction(call) && !runWritten(call)) {
    const handler = entryFor(call.name.replace(/^(python|pip|sqlite)[\d.]+$/, "$1"));
    if (handler) handler(call);
    else {
      call.opaque();
      call.mayRead(args);
    }
  }
  shell.scene.depth--;
  if (!call.printed) io.stdout.push(unknownText);
  return call.status;
}
