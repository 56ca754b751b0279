// Shells and interpreters. Code is followed where the call holds it: in an argument, on the standard input, or in a
// file that the same call wrote. A script that was there before is not read.

import path from "node:path";
import { followCode } from "../inline/evaluate";
import type { Language } from "../inline/tokens";
import type { Call, Handler, Table } from "../shell/call";
import { parseOptions } from "../shell/options";
import { assign } from "../shell/state";
import { UNKNOWN } from "../touch";

function codeIn(call: Call, file: string): string | undefined {
  const isInput = file === "-" || file === "/dev/stdin";
  const code = isInput ? call.io.stdin() : call.scene.disk.entry(call.touch("read", file)).text?.();
  if (code !== undefined && code !== UNKNOWN) return code;
  call.opaque(isInput ? call.program : file);
  return undefined;
}

/** Runs `./script`, if this call wrote it. */
export function runWritten(call: Call): boolean {
  const code = call.program.includes("/") ? call.scene.disk.entry(call.locate(call.program)).text?.() : undefined;
  if (code === undefined) return false;
  const interpreter = /^#! ?(?:\S*env +(?:-S +)?)?(?:\S*\/)?([\w.-]+)/.exec(code)?.[1] ?? "sh";
  call.run([interpreter, call.program, ...call.args]);
  return true;
}

const shell: Handler = (call) => {
  const options = call.options({ valued: "o O rcfile", leading: true });
  if (options.has("n version help")) return;
  const [first = "-", ...rest] = options.has("s") ? ["-", ...options.operands] : options.operands;
  const code = options.has("c") ? first : codeIn(call, first);
  const args = options.has("c") ? (rest.length ? rest : [call.name]) : [first, ...rest];
  if (code === undefined) call.mayRead(rest);
  else call.script(code, { ...call.shell, args });
};

const source: Handler = (call) => {
  const [file = ""] = call.args;
  if (file.endsWith("bin/activate")) assign(call.shell, "VIRTUAL_ENV", [call.locate(path.dirname(file))]);
  call.script(codeIn(call, file) ?? "", call.shell);
  if (call.shell.halt === "return") call.shell.halt = undefined;
};

/** `inline` is the code given by an option, if there was any. */
function interpret(call: Call, language: Language, inline: string[], operands: string[]): void {
  const [file = "-", ...rest] = operands;
  const code = inline.length ? inline.join("\n") : codeIn(call, file);
  const args = inline.length ? operands : rest;
  call.mayRead(args);
  const argv =
    language === "js" ? ["node", ...operands] : language === "python" ? [inline.length ? "-c" : file, ...args] : args;
  if (code !== undefined) followCode(call.in(), { language, code, argv, file: inline.length ? "-" : file });
}

const python: Handler = (call) => {
  const at = call.args.indexOf("-m");
  const options = call.options({ valued: "c W X", leading: true });
  if (at >= 0 && at < call.args.length - options.operands.length) {
    const [module = "", ...args] = call.args.slice(at + 1);
    if (module === "json.tool") call.write(args.filter((arg) => !/^(-|\d+$)/.test(arg))[1] ?? "");
    // The module keeps the interpreter's folder, which says what environment pip installs into.
    call.run([call.program.replace(/[^/]*$/, () => module), ...args]);
  } else if (!options.has("V version")) interpret(call, "python", options.all("c"), options.operands);
};

const node: Handler = (call) => {
  const args = call.args.map((arg) => (arg === "-pe" ? "-e" : arg));
  const options = parseOptions(args, { valued: "e eval p print r require import loader input-type", leading: true });
  const [file = ""] = options.operands;
  if (/(^|\/)(aipass|drone)(\.js)?$|\/\.bin\/[^/]+$/.test(file)) call.run(options.operands);
  else if (!options.has("v version c check")) interpret(call, "js", options.all("e eval p print"), options.operands);
};

const perlOrRuby: Handler = (call) => {
  const options = call.options({ valued: "e E I r", glued: "i M m F C", leading: true });
  const inline = options.all("e E");
  if (options.has("i")) for (const file of options.operands.slice(inline.length ? 0 : 1)) call.write(file);
  // With -p or -n the code is mostly patterns, whose text would pass for calls.
  if (options.has("p n v c")) call.mayRead(options.operands);
  else interpret(call, call.name === "perl" ? "perl" : "ruby", inline, options.operands);
};

export function interpreters(): Table {
  return {
    "sh bash zsh dash ksh ash": shell,
    "source .": source,
    python,
    "node nodejs tsx ts-node": node,
    "perl ruby": perlOrRuby,
    // For paths, PHP reads like Perl: `$name` in a string, and `.` to join.
    php: (call) => {
      const options = call.options({ valued: "r d S t", leading: true });
      interpret(call, "perl", options.all("r"), options.operands);
    },
    deno: (call) => {
      const [verb, ...rest] = call.options().operands;
      if (verb === "eval") interpret(call, "js", rest.slice(0, 1), rest.slice(1));
      else if (verb === "run") interpret(call, "js", [], rest);
      else if (verb === "fmt") call.run(["dprint", ...call.args]);
      else call.opaque();
    },
  };
}
