// The shell's own commands, and the small ones whose output is often a path.

import path from "node:path";
import { within } from "../../base/files";
import { nativePath } from "../../base/platform";
import type { Call, Handler, Table } from "../shell/call";
import { asLines, assign, linesOf, type Shell } from "../shell/state";
import { plainTest } from "../shell/tests";
import { isKnown, parentOf, type Touch, UNKNOWN } from "../touch";

function changeDir(call: Call, typed: string, physical = false): void {
  const { shell } = call;
  const isLogical = !physical && isKnown(typed + shell.cwd);
  const logical = isLogical ? path.resolve(shell.cwd, nativePath(typed)) : UNKNOWN;
  const target = call.locate(typed);
  const mayBeMade = ({ action, target: dir }: Touch): boolean =>
    action === "run" || (action === "write" && within(dir, target));
  if (
    isKnown(target) &&
    call.kind(typed) !== "dir" &&
    call.kind(logical) !== "dir" &&
    !call.scene.touches.some(mayBeMade)
  ) {
    call.scene.sawMissingFolder = true;
    if (call.scene.failsCd) {
      call.status = { ok: false, sure: true };
      call.print("");
      return;
    }
  }
  assign(shell, "OLDPWD", [shell.cwd]);
  // Bash takes `link/..` as written, and asks the kernel only if no such folder exists.
  const useLogical = isLogical && (call.kind(logical) === "dir" || call.kind(typed) !== "dir");
  shell.cwd = useLogical ? logical : call.locate(typed);
  call.print("");
}

function unescaped(text: string): string {
  const codes: Record<string, string> = { n: "\n", t: "\t", "0": "\n", "\\": "\\" };
  return text.replace(/\\(.)/g, (all, char: string) => codes[char] ?? all);
}

function formatted([format = "", ...values]: string[]): string {
  const slot = /%%|%[-\d.]*[a-z]/g;
  const slots = format.match(slot)?.filter((it) => it !== "%%").length ?? 0;
  const rounds = slots ? Math.ceil(values.length / slots) || 1 : 1;
  if (rounds * format.length > 1e6) return UNKNOWN;
  let next = 0;
  return unescaped(format)
    .repeat(rounds)
    .replace(slot, (it) => (it === "%%" ? "%" : (values[next++] ?? "")));
}

const declare: Handler = (call) => {
  const options = call.options();
  if (options.has("f p")) return;
  for (const operand of options.operands) {
    const [, name = operand, value] = /^(\w+)=(.*)$/s.exec(operand) ?? [];
    if (value !== undefined) assign(call.shell, name, [value]);
    else if (call.args.includes("+x") || (call.name === "export" && options.has("n"))) assign(call.shell, name, []);
  }
};

const read: Handler = (call) => {
  const options = call.options("a d n N p t u");
  const line = call.io.stdin().split("\n")[0] ?? "";
  const separator = call.env("IFS")?.[0];
  const words = separator ? line.split(separator) : line.trim().split(/\s+/);
  const names = options.operands.length ? options.operands : ["REPLY"];
  for (const name of options.all("a")) assign(call.shell, name, words);
  for (const [i, name] of names.entries()) {
    const value = i === names.length - 1 ? words.slice(i).join(separator ?? " ") : words[i];
    assign(call.shell, name, [value || UNKNOWN]);
  }
};

const mktemp: Handler = (call) => {
  const options = call.options("p suffix");
  const [template] = options.operands;
  const inTemp = !template || options.has("t tmpdir");
  const dir = options.get("p tmpdir") ?? (inTemp ? call.env("TMPDIR") || "/tmp" : undefined);
  // A name of its own, so that a script written there can be followed.
  const name = (template ?? "tmp.XXX").replace(/X{3,}/, `XXX${Math.ceil(call.scene.work)}`);
  const file = dir ? `${dir}/${name}` : name;
  if (options.has("d directory")) call.fill(file);
  else if (!options.has("u dry-run")) call.write(file);
  call.print(`${file}\n`);
};

function halts(halt: Shell["halt"]): Handler {
  return (call) => {
    call.shell.halt = halt;
    call.print("");
  };
}

export function builtins(): Table {
  return {
    "cd chdir": (call) => {
      const options = call.options();
      const [dir = call.env("HOME") ?? UNKNOWN] = options.operands;
      changeDir(call, dir === "-" ? (call.env("OLDPWD") ?? UNKNOWN) : dir, options.has("P"));
    },
    pushd: (call) => {
      const { cwd, dirs } = call.shell;
      const [dir] = call.options().operands;
      call.shell.dirs = [cwd, ...dirs.slice(dir ? 0 : 1)];
      changeDir(call, dir ?? dirs[0] ?? UNKNOWN);
    },
    popd: (call) => {
      changeDir(call, call.shell.dirs[0] ?? UNKNOWN);
      call.shell.dirs = call.shell.dirs.slice(1);
    },
    pwd: (call) => call.print(`${call.args.includes("-P") ? call.locate(".") : call.shell.cwd}\n`),
    echo: (call) => {
      const flags = /^-[neE]+$/.test(call.args[0] ?? "") ? (call.args[0] ?? "") : "";
      const text = call.args.slice(flags ? 1 : 0).join(" ");
      call.print((flags.includes("e") ? unescaped(text) : text) + (flags.includes("n") ? "" : "\n"));
    },
    printf: (call) => {
      const [first, name = ""] = call.args;
      if (first === "-v") assign(call.shell, name, [formatted(call.args.slice(2))]);
      else call.print(formatted(call.args.slice(first === "--" ? 1 : 0)));
    },
    "export declare typeset local readonly": declare,
    unset: (call) => {
      const options = call.options();
      for (const name of options.has("f") ? [] : options.operands) assign(call.shell, name, []);
    },
    read,
    "mapfile readarray": (call) => {
      const lines = linesOf(call.io.stdin());
      assign(call.shell, call.options("d n O s u").operands[0] ?? "MAPFILE", lines.length ? lines : [UNKNOWN]);
    },
    set: ({ shell, args }) => {
      if (args[0] === "--") shell.args = [...shell.args.slice(0, 1), ...args.slice(1)];
    },
    shift: ({ shell, args }) => {
      shell.args = shell.args.toSpliced(1, Number(args[0] ?? 1));
    },
    "test [": (call) => {
      call.status = plainTest(call.shell, call.name === "[" ? call.args.slice(0, -1) : call.args);
      call.print("");
    },
    "let getopts": ({ args, scene }) => {
      for (const name of args.join(" ").match(/\w+/g) ?? []) scene.doubted.add(name);
    },
    exit: halts("exit"),
    return: halts("return"),
    break: halts("break"),
    continue: halts("continue"),
    eval: (call) => call.script(call.args.join(" "), call.shell),
    trap: (call) => {
      const [action = "", ...signals] = call.options().operands;
      if (signals.length && action !== "-") call.script(action);
    },
    dirname: (call) => call.print(asLines(call.options().operands.map(parentOf))),
    basename: (call) => {
      const options = call.options("s suffix");
      const [file = "", suffix = options.get("s suffix")] = options.operands;
      call.print(`${path.basename(file, suffix)}\n`);
    },
    "realpath readlink": (call) => {
      const options = call.options("relative-to relative-base");
      const from = options.get("relative-to");
      const real = options.operands.map((file) => call.locate(file));
      call.print(asLines(real.map((it) => (from && isKnown(it) ? path.relative(call.locate(from), it) : it))));
    },
    mktemp,
    ": true false sleep wait shopt umask alias": (call) => call.print(""),
    // The name is enough to know the program in `$(which aipass) init`.
    which: (call) => call.print(`${UNKNOWN}/${call.args.at(-1)}\n`),
    "date seq type stat du df whoami id uname hostname ps printenv": () => {},
  };
}
