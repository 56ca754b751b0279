// Commands that make, copy, move and remove files.
import path from "node:path";
import type { Call, Handler, Table } from "../shell/call";
import { matches } from "../shell/glob";
import type { Options } from "../shell/options";
import { UNKNOWN } from "../touch";
import { entry } from "./entry";

type Pair = [source: string, target: string];

/** Where each source lands: inside the last operand if that is a folder, else on it. */
export function pairsOf(call: Call, options: Options, followLast = true): Pair[] {
  const folder = options.get("t target-directory");
  const sources = folder ? options.operands : options.operands.slice(0, -1);
  const last = folder ?? options.operands.at(-1) ?? "";
  const isFolder = folder || sources.length > 1 || last.endsWith("/") || call.kind(last, followLast) === "dir";
  const into = isFolder && !options.has("T no-target-directory");
  const nameOf = (source: string): string => (options.has("parents") ? source : path.basename(source));
  return sources.map((source) => [source, into ? `${last}/${nameOf(source).replace(/^\.\.$/, ".")}` : last]);
}

/** Reads a folder whole. One that holds the keys passes only if a pattern leaves them out. */
export function readTree(call: Call, source: string, excluded: string[] = []): void {
  const names = excluded.map((pattern) => path.basename(pattern.replace(/\/\*+$/, "")));
  const leavesOut = (...folders: string[]): boolean => folders.some((it) => names.some((name) => matches(name, it)));
  const advice = "would copy them too. Leave out every folder named .aipass.";
  const deep = !leavesOut(".aipass", "keys");
  call.read([source], { deep, advice });
  // The backup's folders have the same names as the team's, unless a pattern is a path from the top.
  const byName = excluded.some((it) => /^(\*+\/)?(\.aipass|keys)(\/\**)?$/.test(it));
  if (!deep && !byName && !leavesOut(".git")) call.read([`${source}/.git`], { deep: true, advice });
}

/** A copy into a folder that exists replaces only the names that the source has. */
function copyTree(call: Call, [source, target]: Pair, excluded: string[] = []): void {
  const { disk } = call.scene;
  readTree(call, source, excluded);
  const names = call.kind(target) === "dir" ? disk.list(call.locate(source)) : [];
  for (const name of names.slice(0, 500)) {
    if (!excluded.some((it) => matches(path.basename(it), name))) call.write(`${target}/${name}`, { deep: true });
  }
  call.fill(target);
}

export function copy(call: Call, [source, target]: Pair): void {
  if (call.kind(source) === "dir") copyTree(call, [source, target]);
  else {
    call.read([source]);
    call.keep(call.write(target), call.scene.disk.entry(call.locate(source)).text);
  }
}

export function move(call: Call, [source, target]: Pair): void {
  const moved = call.scene.disk.entry(call.locate(source, false));
  call.remove(source);
  call.scene.disk.put(call.write(target, { follow: false }), moved);
}

/** A write through a hard link changes the source too, so it is followed like a symbolic one. */
export function link(call: Call, [source, target]: Pair, symbolic: boolean): void {
  const to = symbolic ? source : call.touch("read", source);
  call.scene.disk.put(call.write(target, { follow: false }), { kind: "link", link: to });
}

const ln: Handler = (call) => {
  const options = call.options("t target-directory S suffix");
  if (options.operands.length === 1 && !options.has("t target-directory")) options.operands.push(".");
  for (const [source, target] of pairsOf(call, options, !options.has("n no-dereference h"))) {
    link(call, [options.has("r relative") ? call.locate(source) : source, target], options.has("s symbolic"));
  }
};

const rsync: Handler = (call) => {
  const valued = "e rsh f filter exclude include exclude-from include-from files-from chmod chown log-file link-dest";
  const options = call.options(call.name === "scp" ? "i P o F J l c" : valued);
  if (options.has("n dry-run list-only") || options.operands.length < 2) return;
  const isRemote = (file: string): boolean => /^[^/]+:/.test(file);
  const last = options.operands.at(-1) ?? "";
  const excluded = options.all("exclude");
  call.mayRead(options.all("i"));
  for (const source of options.operands.slice(0, -1)) {
    const isTree = call.kind(source) === "dir";
    const into = !source.endsWith("/") && (isTree || last.endsWith("/") || call.kind(last) === "dir");
    const target = into ? `${last}/${path.basename(source.replace(/^[^/]+:/, ""))}` : last;
    if (isRemote(last)) readTree(call, source, excluded);
    else if (isTree) copyTree(call, [source, target], excluded);
    else copy(call, [isRemote(source) ? UNKNOWN : source, target]);
    if (!isRemote(last) && call.args.some((arg) => arg.startsWith("--del"))) call.touch("remove", target);
    if (options.has("remove-source-files")) call.remove(source);
  }
};

/** The first operand is a mode or an owner, and a mode such as `-x` looks like an option. */
const changeMode: Handler = (call) => {
  const options = call.options("reference");
  const hasMode = options.has("reference") || call.args.some((arg) => /^-[rwxXst]+$/.test(arg));
  for (const file of options.operands.slice(hasMode ? 0 : 1)) {
    call.write(file, { deep: options.has("R recursive"), follow: !options.has("h") });
  }
};

export function fileCommands(): Table {
  return {
    "rm unlink rimraf trash trash-put del-cli": (call) => {
      for (const file of call.options().operands) call.remove(file);
    },
    // It takes only an empty folder, so nothing inside is at stake.
    rmdir: entry({ writes: "all" }),
    "mkdir mkdirp": (call) => {
      for (const dir of call.options("m mode").operands) call.fill(dir);
    },
    touch: (call) => {
      for (const file of call.options("r reference d date t").operands) {
        const real = call.write(file);
        if (!call.scene.disk.has(real)) call.keep(real);
      }
    },
    cp: (call) => {
      const options = call.options("t target-directory S suffix");
      for (const pair of pairsOf(call, options)) {
        if (options.has("s symbolic-link l link")) link(call, pair, options.has("s symbolic-link"));
        else copy(call, pair);
      }
    },
    mv: (call) => {
      for (const pair of pairsOf(call, call.options("t target-directory S suffix"))) move(call, pair);
    },
    install: (call) => {
      const options = call.options("t target-directory m mode o owner g group S suffix");
      if (options.has("d directory")) for (const dir of options.operands) call.fill(dir);
      else for (const pair of pairsOf(call, options)) copy(call, pair);
    },
    ln,
    "rsync scp": rsync,
    "chmod chown chgrp chattr": changeMode,
    dd: (call) => {
      for (const arg of call.args) {
        if (arg.startsWith("if=")) call.read([arg.slice(3)]);
        if (arg.startsWith("of=")) call.write(arg.slice(3));
      }
    },
    truncate: entry({ writes: "all", valued: "s size r reference" }),
    shred: entry({ writes: "all", valued: "n iterations s size" }),
    "mkfifo fallocate": entry({ writes: "all", valued: "m mode l length o offset" }),
    setfacl: entry({ writes: "all", valued: "m x M X set" }),
    rename: (call) => {
      const options = call.options();
      // Perl's takes one expression; util-linux's takes the old text and the new.
      const skip = /^(s|y|tr)\W/.test(options.operands[0] ?? "") ? 1 : 2;
      for (const file of options.has("n no-act") ? [] : options.operands.slice(skip)) call.remove(file);
    },
    split: (call) => {
      const { operands } = call.options("a b C l n t lines bytes number suffix-length additional-suffix");
      call.read(operands.slice(0, 1));
      call.write(`${operands[1] ?? "x"}aa`);
    },
    csplit: (call) => {
      const options = call.options("f prefix b n");
      call.read(options.operands.slice(0, 1));
      call.write(`${options.get("f prefix") ?? "xx"}00`);
    },
  };
}
