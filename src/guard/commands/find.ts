// Commands that list files, and those that hand the list to another.

import path from "node:path";
import { foldersAroundKeys } from "../../team/team";
import type { Call, Handler, Table } from "../shell/call";
import { matches } from "../shell/glob";
import { type Options, parseOptions } from "../shell/options";
import { asLines, isPastSoftLimit, linesOf, spend, thinned, unknownText } from "../shell/state";
import { isKnown, UNKNOWN } from "../touch";
import { type Action, parseExpression } from "./find-expression";
import { standIn, walk } from "./walk";

/** Runs `argv` for each item, with the item in place of `mark`. */
function runEach(call: Call, argv: string[], mark: string, items: string[]): void {
  for (const [i, item] of thinned(items).entries()) {
    const filled = (arg: string): string => arg.replaceAll(mark, () => item);
    if (i > 0 && isPastSoftLimit(call.scene)) call.opaque();
    else call.run(argv.map(filled), undefined, unknownText);
  }
}

function act(call: Call, { name, argv, files }: Action): void {
  if (name === "-delete") {
    // It takes a folder only once that is empty, and what was in it is on the list too.
    for (const file of files) call.write(file, { follow: false });
  } else if (name.startsWith("-f")) call.write(argv[0] ?? "");
  else if (name.endsWith("dir")) {
    for (const file of thinned(files)) runEach(call.in(path.dirname(file)), argv, "{}", [`./${path.basename(file)}`]);
  } else if (!name.startsWith("-print")) runEach(call, argv, "{}", files);
}

const find: Handler = (call) => {
  const args = call.args.filter((arg, i) => i > 1 || !/^-[HLPE]$/.test(arg));
  const end = args.findIndex((arg) => /^[-(!]/.test(arg));
  const [starts, words] = end < 0 ? [args, []] : [args.slice(0, end), args.slice(end)];
  const followLinks = call.args[0] === "-L" || words.includes("-follow");
  const search = (start: string): Action[] => {
    const { actions, patterns, visit } = parseExpression(words, (typed) => call.locate(typed));
    const unseen = walk(call, start, { followLinks, keys: patterns.some((it) => it.includes("key")), visit });
    const guess = standIn(start, patterns.at(-1)?.replace(/.*\//, ""));
    const isEmpty = actions.every(({ files }) => !files.length);
    return actions.map((it) => ({ ...it, files: [...it.files, ...(isEmpty ? [guess] : unseen)] }));
  };
  const from = starts.length ? starts : ["."];
  call.read(from);
  // A walk is slow, so one that only prints waits until something uses its output.
  let found: Action[] | undefined;
  const results = (): Action[] => (found ??= from.flatMap(search));
  if (words.some((word) => /^-(delete|exec|ok|fprint|fls)/.test(word))) for (const it of results()) act(call, it);
  const printed = ({ name, files }: Action): string[] =>
    name === "-printf" ? [UNKNOWN] : name.startsWith("-print") ? files : [];
  call.print(() => asLines(results().flatMap(printed)));
};

/** Whether text may match. Only the pattern's plain parts are sought, since running it could take hours. */
function mayMatch(options: Options, patterns: string[], text: string): boolean {
  const fold = (it: string): string => (options.has("i ignore-case") ? it.toLowerCase() : it);
  const parts = (choice: string): string[] =>
    options.has("F fixed-strings") ? [choice] : choice.split(/\\?.[*?]|\\[a-zA-Z]|\[.*?\]|\{.*?\}|[\\.^$+()<>\0]/);
  const choices = patterns.flatMap((pattern) => pattern.slice(0, 500).split(/\\?\|/));
  return choices.some((choice) => parts(choice).every((part) => fold(text).includes(fold(part))));
}

function filesMatching(call: Call, options: Options, patterns: string[], start: string): string[] {
  const globs = options.all("g glob");
  const types = options.all("t type").map((type) => `*.${type}`);
  const wanted = [...options.all("include"), ...globs.filter((it) => !it.startsWith("!")), ...types];
  const unwanted = [...options.all("exclude exclude-dir"), ...globs.flatMap((it) => it.match(/(?<=^!).*/) ?? [])];
  const files: string[] = [];
  const unseen = walk(call, call.kind(start) === "dir" ? start.replace(/\/?$/, "/") : start, {
    followLinks: options.has("R follow"),
    visit: ({ file, real, kind, depth }) => {
      const name = path.basename(file);
      const named = (pattern: string): boolean => matches(path.basename(pattern), name);
      const isHidden = call.name === "rg" && name.startsWith(".") && !options.has("hidden");
      if (depth && (isHidden || unwanted.some(named))) return false;
      if (kind !== "file" || (wanted.length && !wanted.some(named))) return true;
      const text = call.scene.disk.text(real)();
      spend(call.scene, text.length / 20_000);
      if (mayMatch(options, patterns, text) !== options.has("L files-without-match")) files.push(file);
      return true;
    },
  });
  const isFile = call.kind(start) === "file";
  return files.length || isFile ? [...files, ...unseen] : [standIn(start, wanted[0])];
}

const grep: Handler = (call) => {
  const shared = "e regexp f file m max-count A B C include exclude exclude-dir";
  const options = call.options(call.name === "rg" ? `${shared} g glob t type T r replace max-depth` : `${shared} d`);
  const isInline = !options.has("e regexp f file files");
  const patterns = isInline ? options.operands.slice(0, 1) : options.all("e regexp");
  const given = options.operands.slice(isInline ? 1 : 0);
  const listsFiles = options.has("l files-with-matches L files-without-match files");
  const isRecursive = options.has("r R recursive") || call.name === "rg";
  const starts = given.length || !isRecursive ? given : ["."];
  const showsAll = isRecursive && !listsFiles && !options.has("include exclude-dir g glob c count q");
  for (const file of [...starts, ...options.all("f file")]) {
    const deep = showsAll && foldersAroundKeys(call.scene.setting.team).includes(call.locate(file));
    call.read([file], { deep, advice: deep ? "would print them. Search a folder inside it instead." : undefined });
  }
  if (listsFiles) {
    const sought = patterns.length ? patterns : [""];
    call.print(() => asLines(starts.flatMap((start) => filesMatching(call, options, sought, start))));
  } else if (!given.length && !options.has("o c n q r R")) {
    const keeps = (line: string): boolean => !isKnown(line) || mayMatch(options, patterns, line) !== options.has("v");
    call.print(() => asLines(linesOf(call.io.stdin()).filter(keeps)));
  }
};

const fd: Handler = (call) => {
  const at = call.args.findIndex((arg) => /^(-[xX]|--exec(-batch)?)$/.test(arg));
  const argv = at < 0 ? [] : call.args.slice(at + 1);
  const options = parseOptions(call.args.slice(0, at < 0 ? undefined : at), {
    valued: "e extension t type d E exclude",
  });
  const starts = options.operands.length > 1 ? options.operands.slice(1) : ["."];
  const files = starts.map((start) => standIn(start, `*${options.get("e extension") ?? ""}`));
  call.read(starts);
  if (argv.length) runEach(call, argv.some((arg) => arg.includes("{}")) ? argv : [...argv, "{}"], "{}", files);
  else call.print(asLines(files));
};

const ls: Handler = (call) => {
  const options = call.options("I ignore w");
  const starts = options.operands.length ? options.operands : ["."];
  const names = (start: string): string[] =>
    options.has("d") || call.kind(start) !== "dir"
      ? [start]
      : call.scene.disk.list(call.locate(start)).filter((name) => options.has("a A") || !name.startsWith("."));
  call.read(starts);
  if (!options.has("l R")) call.print(() => asLines(starts.flatMap(names)));
};

const xargs: Handler = (call) => {
  const valued = "I n L P s d E a arg-file max-args max-procs delimiter";
  const options = call.options({ valued, glued: "i", leading: true });
  const argv = options.operands.length ? options.operands : ["echo"];
  const input = call.contents(options.get("a arg-file") ?? "-")();
  const mark = options.get("I") ?? (options.has("i replace") ? options.get("i replace") || "{}" : undefined);
  const items = mark || options.has("0 null d delimiter") ? linesOf(input) : input.split(/\s+/).filter(Boolean);
  if (mark) runEach(call, argv, mark, items);
  else if (options.get("n L max-args") === "1") runEach(call, [...argv, "\x01"], "\x01", items);
  else if (items.length || !options.has("r no-run-if-empty")) call.run([...argv, ...items], undefined, unknownText);
};

const parallel: Handler = (call) => {
  const { operands } = call.options({ valued: "j jobs", leading: true });
  const at = operands.indexOf(":::");
  const line = operands.slice(0, at < 0 ? undefined : at).join(" ");
  const items = at < 0 ? linesOf(call.io.stdin()) : operands.slice(at + 1);
  runEach(call, ["sh", "-c", line.includes("{}") ? line : `${line} {}`], "{}", items);
};

export function findCommands(): Table {
  return { find, "grep egrep fgrep rg": grep, "fd fdfind": fd, ls, xargs, parallel };
}
