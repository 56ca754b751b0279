// The licences of the packages whose code is in the bundles.
import fs from "node:fs";
import path from "node:path";

const read = (...file) => fs.readFileSync(path.join(...file), "utf8").trim();
const openingComment = (file) => /^(\/\*[\s\S]*?\*\/|(\/\/.*\n)+)/.exec(read(file))?.[0] ?? [];

function noticeOf(dir, bundled) {
  const { name, version, license, author } = JSON.parse(read(dir, "package.json"));
  const files = fs.readdirSync(dir).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  if (!files.length && !license) throw new Error(`${name} has no licence, so it can't be bundled.`);
  const texts = files.length
    ? files.map((file) => read(dir, file))
    : [`${license}, by ${author?.name ?? author}`, ...bundled.flatMap(openingComment)];
  return [`${name} ${version}`, ...texts].join("\n\n");
}

/** `metafiles` are esbuild's. */
export function licencesOf(root, metafiles) {
  const inputs = metafiles.flatMap(({ outputs }) => Object.values(outputs).flatMap((it) => Object.keys(it.inputs)));
  const packages = new Map();
  for (const file of [...new Set(inputs)].sort()) {
    const dir = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0];
    if (dir) packages.set(dir, [...(packages.get(dir) ?? []), path.resolve(root, file)]);
  }
  const notices = [...packages].map(([dir, bundled]) => noticeOf(path.resolve(root, dir), bundled));
  return `${["The bundles in this folder hold code from these packages.", ...notices].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}
