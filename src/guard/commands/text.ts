// Commands that read, filter and edit text.

import { codexFiles, diffFiles } from "../patches";
import type { Call, Handler, Table } from "../shell/call";
import type { Text } from "../shell/disk";
import { parseOptions } from "../shell/options";
import { asLines, joined, linesOf } from "../shell/state";
import { isKnown, UNKNOWN } from "../touch";
import { entry } from "./entry";

/** The files' contents, or with none the standard input. */
function inputOf(call: Call, files: string[]): Text {
  const contents = files.map((file) => call.contents(file));
  return files.length ? joined(call.scene, contents) : call.io.stdin;
}

const headOrTail: Handler = (call) => {
  const options = call.options("n lines c bytes s pid");
  const input = inputOf(call, options.operands);
  const count = Number(options.get("n lines")?.replace("+", "-") ?? call.args[0]?.match(/^-(\d+)$/)?.[1] ?? 10);
  const kept = (lines: string[]): string[] => (call.name === "head" ? lines.slice(0, count) : lines.slice(-count));
  if (!options.has("c bytes")) call.print(() => asLines(count > 0 ? kept(linesOf(input())) : linesOf(input())));
};

const tee: Handler = (call) => {
  const options = call.options();
  for (const file of options.operands) call.keep(call.write(file), call.io.stdin);
  if (call.name === "tee") call.print(call.io.stdin);
};

/** One `s` command on plain text, the usual way to derive a path. Anything else is unknown. */
function substituted(script: string, input: string): string {
  const [verb, old = "", text = "", flags] = script.split(script.charAt(1));
  const isPlain = /^\^?([\w /-]|\\?\.)+\$?$/.test(old) && /^[\w ./-]*$/.test(text);
  if (verb !== "s" || !isPlain || (flags !== "" && flags !== "g")) return UNKNOWN;
  return asLines(linesOf(input).map((line) => line.replace(new RegExp(old, flags), text)));
}

const sed: Handler = (call) => {
  // BSD's sed takes the backup's suffix as an argument, and it is nearly always empty.
  const args = call.args.filter((arg, i) => !(call.args[i - 1] === "-i" && /^(\.\w+)?$/.test(arg)));
  const options = parseOptions(args, { valued: "e expression f file l line-length", glued: "i" });
  const isInline = !options.has("e expression f file");
  const scripts = isInline ? options.operands.slice(0, 1) : options.all("e expression");
  const files = options.operands.slice(isInline ? 1 : 0);
  for (const script of scripts.filter((it) => it.length < 2000)) {
    const command = /(?:^|[;{\n]) ?(?:[\d,$]*|\/(?:\\.|[^\\/\n])*\/) ?w +(\S+)$/m;
    const flag = /^s(\W)(?:(?:\\.|(?!\1)[^\\])*\1){2}[gpiI]*w +(\S+)$/;
    const file = flag.exec(script)?.[2] ?? (/^s\W/.test(script) ? undefined : command.exec(script)?.[1]);
    if (file) call.write(file);
  }
  if (options.has("i in-place")) for (const file of files) call.write(file);
  else {
    const input = inputOf(call, files);
    call.print(() => substituted(scripts.join("\n"), input()));
  }
};

const awk: Handler = (call) => {
  const options = call.options({ valued: "F v f i include e", leading: true });
  const [program = "", ...rest] = options.has("f e") ? [options.get("e") ?? "", ...options.operands] : options.operands;
  const files = rest.filter((it) => !/^\w+=/.test(it));
  if (options.all("i include").includes("inplace")) for (const file of files) call.write(file);
  else call.read(files);
  const values = new Map(options.all("v").map((it) => [it.split("=")[0], it.slice(it.indexOf("=") + 1)]));
  // Only after `print`, and outside strings and brackets, is `>` a redirection.
  const redirect =
    /\bprintf?\b(?:"(?:\\.|[^"\\])*"|\([^()]*\)|[^"();}>|\n]){0,200}>>?\s*\(?\s*(?:"([^"]*)"\s*([\w$])?|(\w+))/g;
  for (const [, text, more, name] of program.matchAll(redirect)) {
    call.write(name ? (values.get(name) ?? UNKNOWN) : text + (more ? UNKNOWN : ""));
  }
  for (const [, line, more] of program.matchAll(/\bsystem\(\s*"([^"]*)"\s*([^\s)])?/g)) {
    call.script(line + (more ? UNKNOWN : ""));
  }
};

const patch: Handler = (call) => {
  const options = call.options("p strip d directory i input o output r reject-file F B z D");
  const there = call.in(options.get("d directory"));
  const [original, file = options.get("i input") ?? "-"] = options.operands;
  const diff = there.contents(file)();
  if (options.has("dry-run check")) return;
  const target = options.get("o output") ?? original;
  const strip = options.get("p strip");
  const files = target ? [target] : diffFiles(diff, strip === undefined ? undefined : Number(strip));
  for (const each of files.length ? files : [`./${UNKNOWN}`]) if (each !== "-") there.bring(each);
};

const applyPatch: Handler = (call) => {
  const text = call.args[0] ?? call.io.stdin();
  if (!isKnown(text)) call.write(UNKNOWN);
  for (const { file, removed } of codexFiles(text)) call.touch(removed ? "remove" : "write", file);
};

export function textCommands(): Table {
  return {
    "cat tac": (call) => call.print(inputOf(call, call.options().operands)),
    "head tail": headOrTail,
    "tee sponge": tee,
    "sed gsed": sed,
    "awk gawk mawk": awk,
    "sort shuf": (call) => {
      const options = call.options(call.name === "sort" ? "o output k key t field-separator S T" : "o output n i");
      call.print(inputOf(call, options.operands));
      for (const file of options.all("o output")) call.write(file);
    },
    uniq: (call) => {
      const [input = "-", output] = call.options("f s w").operands;
      call.print(call.contents(input));
      if (output) call.write(output);
    },
    tr: (call) => {
      if (call.args.join(" ") === "\\n \\0") call.print(call.io.stdin);
    },
    "wc less more nl cut paste comm join cmp od hexdump strings file column md5sum sha1sum sha256sum shasum cksum":
      entry({}),
    diff: (call) => {
      const options = call.options("x exclude X I L label U C");
      call.read(options.operands, { deep: options.has("N new-file") && !options.has("x exclude q brief") });
    },
    jq: (call) => call.mayRead(call.args),
    yq: (call) => {
      const options = call.options("o output-format p input-format I indent");
      const files = options.operands.slice(/^(e|eval|ea|eval-all)$/.test(options.operands[0] ?? "") ? 2 : 1);
      for (const file of files) call.touch(options.has("i inplace in-place") ? "write" : "read", file);
    },
    sd: (call) => {
      const options = call.options("f flags n");
      for (const file of options.operands.slice(2)) call.touch(options.has("p preview") ? "read" : "write", file);
    },
    "ed ex vi vim nvim nano": entry({ writes: "all", valued: "c cmd u S p", unless: "R" }),
    "dos2unix unix2dos": entry({ writes: "all", unless: "i info" }),
    "iconv base64 tree pandoc": entry({ out: "o output" }),
    xxd: entry({ writes: "second", valued: "c g l s o" }),
    patch,
    "apply_patch applypatch": applyPatch,
  };
}
