// Which agents an AIPass install has, where they live, and what they are called here.
import path from "node:path";
import { refuse } from "../../base/errors";
import { realPath, within } from "../../base/files";
import { isTree } from "../../base/tree";
import { NAME, NAME_RULE, normalName, RESERVED } from "../../team/names";
import { type Row, rowOf, type Source, textOf } from "./source";

export interface Branch {
  name: string;
  /** Its directory in AIPass. */
  dir: string;
  /** The id of its project. */
  project: string;
  registry: string;
  entry: Row;
}

export interface Install {
  branches: Branch[];
  /** Every agent's directory, also of those that were skipped. */
  dirs: string[];
  /** The name here of an address in AIPass's mail. */
  nameOf(address: unknown): string;
}

/** `@AI_Mail` becomes `ai-mail`. `@aipass` becomes `aipass.aipass`: nothing imported may pass for the system or the operator. */
function slugOf(address: string): string {
  const name = normalName(address);
  const words = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .match(/[a-z0-9]+/g);
  const slug = NAME.test(name) ? name : (words?.join("-") ?? "");
  // `@all` is a broadcast there too.
  return RESERVED.includes(slug) && slug !== "all" ? `${slug}.aipass` : slug;
}

/** The reserved name that this one stands for, if any. */
export function reservedNameOf(name: string): string | undefined {
  return RESERVED.find((it) => name === `${it}.aipass`);
}

/** A copied or moved install still has the absolute paths of the old place. */
function dirOf(source: Source, root: string, typed: string): string {
  const given = realPath(typed.replaceAll("\\", "/"), root);
  if (within(root, given) && source.has(given)) return given;
  const steps = typed.split(/[\\/]/);
  const isAbsolute = path.win32.isAbsolute(typed);
  const here = steps.map((_, i) => realPath(steps.slice(i + 1).join("/"), root)).slice(0, isAbsolute ? -1 : 0);
  const moved = here.find((dir) => [".trinity", ".ai_mail.local"].some((it) => source.has(path.join(dir, it))));
  const oldRoot = moved && given.slice(0, -moved.slice(root.length).length);
  // An agent outside its project is where the registry says, unless that is in the original of this copy.
  return moved && oldRoot && (!source.has(given) || source.list(oldRoot, "_REGISTRY.json").length) ? moved : given;
}

function entriesOf(branches: unknown): unknown[] {
  if (Array.isArray(branches)) return branches;
  return Object.entries(rowOf(branches)).map(([name, entry]) => ({ name, ...rowOf(entry) }));
}

function flawOf(source: Source, { name, dir, entry }: Branch, taken: Branch[]): string | undefined {
  if (RESERVED.includes(name)) return `the name ${name} is reserved. Give it another email in the registry`;
  if (!NAME.test(name)) return `its name can't be made into ${NAME_RULE}. Give it another email in the registry`;
  if (!textOf(entry.path)) return "it has no path";
  if (!source.has(dir)) return "its directory is missing";
  const twin = taken.find((it) => it.name === name || it.dir === dir);
  return twin && `${twin.name} already has its ${twin.name === name ? "name" : "directory"}`;
}

export function readInstall(source: Source, root: string): Install {
  const registries = source.list(root, "_REGISTRY.json").flatMap((file) => {
    const { branches, metadata } = source.row(file);
    if (branches !== undefined && typeof branches !== "object") source.skip(file, "its branches are no list");
    return branches && typeof branches === "object" ? { file, branches, project: textOf(rowOf(metadata).id) } : [];
  });
  if (!registries.length) {
    const [broken] = source.skipped;
    refuse(
      broken
        ? `Can't use ${broken.path}: ${broken.reason}. Nothing was imported. Mend it, then import again.`
        : `${root} has no *_REGISTRY.json that lists agents. Give the root of a live AIPass install: a fresh clone has none.`,
    );
  }

  const branches: Branch[] = [];
  const dirs: string[] = [];
  const addresses = new Set<string>();
  for (const { file, branches: listed, project } of registries) {
    for (const entry of entriesOf(listed)) {
      if (!isTree(entry)) {
        source.skip(file, "it is no agent's record", textOf(entry));
        continue;
      }
      const address = textOf(entry.email) || textOf(entry.name);
      const dir = dirOf(source, root, textOf(entry.path).replaceAll("\0", ""));
      const branch = { name: slugOf(address), dir, project, registry: file, entry };
      const flaw = flawOf(source, branch, branches);
      if (flaw) source.skip(file, flaw, `the agent ${textOf(entry.name) || address}, with its memory and mailbox`);
      else branches.push(branch);
      if (textOf(entry.path)) dirs.push(dir);
      addresses.add(branch.name);
    }
  }

  const nameOf = (address: unknown): string => {
    const slug = slugOf(textOf(address));
    if (addresses.has(slug)) return slug;
    // With no email, AIPass made one of a word of the name.
    const [only, another] = branches.filter(
      ({ name, entry }) => slugOf(textOf(entry.name)) === slug || (!entry.email && name.split("-").includes(slug)),
    );
    return only && !another ? only.name : slug;
  };
  return { branches, dirs, nameOf };
}
