// Archivers, compressors and downloaders.
import path from "node:path";
import type { Call, Handler, Table } from "../shell/call";
import { parseOptions } from "../shell/options";
import { entry } from "./entry";
import { readTree } from "./files";

const tar: Handler = (call) => {
  const [first = "", ...rest] = call.args;
  const valued = "f file C directory T files-from X exclude exclude-from I strip-components transform";
  // In the old style, `tar czf out.tgz`, each letter's value follows in turn.
  const spelt = (letter: string): string[] => [`-${letter}`, ...("fCTX".includes(letter) ? rest.splice(0, 1) : [])];
  const args = first.startsWith("-") ? call.args : [...[...first].flatMap(spelt), ...rest];
  const options = parseOptions(args, { valued });
  const archive = options.get("f file") ?? "-";
  const there = call.in(...options.all("C directory"));
  if (options.has("c create r append u update delete")) {
    if (archive !== "-") call.write(archive);
    for (const file of options.operands) {
      readTree(there, file, options.all("exclude"));
      if (options.has("remove-files")) there.remove(file);
    }
  } else {
    call.read([archive]);
    if (!options.has("x extract get") || options.has("O to-stdout")) return;
    for (const member of options.operands.length ? options.operands : ["."]) there.write(member);
  }
};

const zip: Handler = (call) => {
  const at = call.args.findIndex((arg) => arg === "-x" || arg === "--exclude");
  const options = parseOptions(call.args.slice(0, at < 0 ? undefined : at), { valued: "P b n" });
  const [archive = "-", ...files] = options.operands;
  if (archive !== "-") call.write(archive);
  for (const file of files) {
    readTree(call, file, at < 0 ? [] : call.args.slice(at + 1));
    if (options.has("m move")) call.remove(file);
  }
};

const sevenZip: Handler = (call) => {
  const options = call.options({ glued: "o p t m x" });
  const [verb, archive = "", ...files] = options.operands;
  if (verb === "x" || verb === "e") call.fill(options.get("o") ?? ".");
  if (verb !== "a" && verb !== "u") return;
  call.write(archive);
  for (const file of files) readTree(call, file);
};

/** Each replaces a file with another beside it. */
const compress: Handler = (call) => {
  const options = call.options("S suffix o T");
  const output = options.get("o");
  if (output) call.write(output);
  const onlyReads = output || options.has("c stdout to-stdout l list t test");
  for (const file of options.operands) {
    if (onlyReads) call.read([file]);
    else call.write(options.has("k keep") ? `${file}.gz` : file, { deep: true });
  }
};

function downloaded(call: Call, dir: string | undefined, urls: string[]): void {
  for (const url of urls) call.write(`${dir ?? "."}/${path.basename(url) || "index.html"}`);
}

const curl: Handler = (call) => {
  const outputs = "D dump-header c cookie-jar trace stderr";
  const valued = `o output output-dir ${outputs} H header d data X request u A e F form T w m b x K`;
  const options = call.options(valued);
  const dir = options.get("output-dir");
  call.mayRead(call.args);
  for (const file of options.all("o output")) if (file !== "-") call.in(dir).write(file);
  for (const file of options.all(outputs)) if (file !== "-") call.write(file);
  if (options.has("O remote-name remote-name-all")) downloaded(call, dir, options.operands);
};

const wget: Handler = (call) => {
  const options = call.options("O output-document P directory-prefix o output-file a T t header");
  call.mayRead(call.args);
  for (const file of options.all("O output-document o output-file a")) if (file !== "-") call.write(file);
  if (!options.has("O output-document spider")) downloaded(call, options.get("P directory-prefix"), options.operands);
};

export function archiveCommands(): Table {
  return {
    "tar bsdtar gtar": tar,
    zip,
    unzip: (call) => {
      const options = call.options("d P");
      if (!options.has("l p t v c Z")) call.fill(options.get("d") ?? ".");
    },
    // Python's modules of these names.
    "zipfile tarfile": (call) => {
      const [flag, archive = "", dir = "."] = call.args;
      if (flag === "-e" || flag === "-c") call.write(flag === "-e" ? dir : archive);
    },
    "7z 7za 7zz": sevenZip,
    "gzip gunzip pigz bzip2 bunzip2 xz unxz zstd unzstd brotli lz4": compress,
    curl,
    wget,
    openssl: entry({ out: "out keyout", words: true }),
    "gpg age": entry({ out: "o output" }),
    "ssh-keygen": entry({ out: "f", valued: "t b C N I n s", unless: "l y F Y" }),
  };
}
