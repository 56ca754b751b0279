// What the standard libraries' functions give and do, for the few that deal in paths.

import path from "node:path";
import { copy, link, move } from "../commands/files";
import { standIn } from "../commands/walk";
import type { Call } from "../shell/call";
import { glob } from "../shell/glob";
import { isOneOf } from "../shell/options";
import { parentOf, UNKNOWN } from "../touch";
import type { Language } from "./tokens";

export interface Value {
  /** A list's items, or each string that it may be. */
  texts: string[];
  /** A `pathlib.Path`, whose methods act on it. */
  isPath?: boolean;
  isList?: boolean;
}

export interface Invocation {
  call: Call;
  language: Language;
  /** The name before the dot, such as `os`. */
  owner: string;
  name: string;
  /** The value before the dot. */
  self: Value;
  args: Value[];
  named: Map<string, Value>;
}

export const ANY: Value = { texts: [UNKNOWN] };

export function text(value: string): Value {
  return { texts: [value] };
}

/** Every way to take one text from each, up to a bound. */
export function combined(values: Value[], join: (left: string, right: string) => string): string[] {
  const [first = text("."), ...rest] = values;
  const next = (lefts: string[], { texts }: Value): string[] =>
    lefts.flatMap((left) => texts.slice(0, 50).map((right) => join(left, right).slice(0, 5000))).slice(0, 50);
  return rest.reduce(next, first.texts);
}

export function joinPaths(left: string, right: string): string {
  return right.startsWith("/") ? right : `${left}/${right}`;
}

/** The value of a call that only works out a path or a string. */
export function resultOf({ call, language, owner, name, self, args }: Invocation): Value | undefined {
  const { isPath } = self;
  const all = isPath ? [self, ...args] : args;
  const [subject = ANY, other = ANY] = all;
  const each = (change: (it: string) => string | string[]): Value => ({ texts: subject.texts.flatMap(change), isPath });
  const home = call.env("HOME") ?? UNKNOWN;
  const found = (pattern: string): string[] => glob(call.shell, pattern.replace("**/", ""));
  if (isOneOf(name, "Path PurePath joinpath")) return { texts: combined(all, joinPaths), isPath: true };
  if (name === "join" && self.texts[0] === UNKNOWN) {
    const texts = combined(args, language === "js" ? (left, right) => `${left}/${right}` : joinPaths);
    return args.length > 1 || owner === "path" ? { texts } : ANY;
  }
  if (isOneOf(name, "resolve abspath realpath absolute expand_path realpathSync")) {
    return { texts: combined(all, joinPaths).map((it) => call.locate(it)), isPath };
  }
  if (isOneOf(name, "str String walk normalize normpath sorted list as_posix fspath"))
    return { ...subject, isPath: false };
  if (name === "format")
    return { texts: combined([self, ...args], (left, right) => left.replace(/\{\d?\}/, () => right)) };
  if (name === "expanduser") return each((it) => it.replace(/^~/, () => home));
  if (name === "dirname") return each(parentOf);
  if (name === "basename") return each((it) => path.basename(it));
  if (name === "with_suffix") return each((it) => it.replace(/\.\w+$/, "") + other.texts[0]);
  if (name === "with_name") return each((it) => `${parentOf(it)}/${other.texts[0]}`);
  if (isOneOf(name, "cwd getcwd")) return { ...text(call.locate(".")), isPath: owner === "Path" };
  if (isOneOf(name, "home homedir")) return { ...text(home), isPath: owner === "Path" };
  if (isOneOf(name, "tmpdir gettempdir")) return text("/tmp");
  if (isOneOf(name, "mkdtemp mkdtempSync")) return text(`${args[0]?.texts[0] ?? "/tmp/"}XXX`);
  if (name === "getenv" || (owner === "environ" && name === "get")) {
    return text(call.env(subject.texts[0] ?? "") ?? other.texts[0] ?? UNKNOWN);
  }
  if (isOneOf(name, "rglob iterdir") && isPath) return each((it) => standIn(it, args[0]?.texts[0]));
  if (isOneOf(name, "glob iglob globSync")) return each((it) => found(isPath ? `${it}/${other.texts[0]}` : it));
  return isOneOf(name, "filter sort trim strip") ? self : undefined;
}

function open({ call, language, named }: Invocation, args: Value[]): void {
  const [first = ANY, second, third] = args;
  if (language !== "perl") {
    const mode = (named.get("mode") ?? second)?.texts[0] ?? "r";
    for (const file of first.texts) call.touch(/^[rbt]*[wax+]/.test(mode) ? "write" : "read", file);
    return;
  }
  const [, mode = "", rest = ""] = /^([+<>]*)\s*(.*)/s.exec(second?.texts[0] ?? "") ?? [];
  for (const file of third?.texts ?? [rest]) call.touch(/[>+]/.test(mode) ? "write" : "read", file);
}

function spawn({ call, name, args, named }: Invocation): void {
  const [command = ANY, list] = args;
  const there = call.in(named.get("cwd")?.texts[0]);
  if (command.isList) there.run(command.texts);
  else if (/^(spawn|execFile)/.test(name) && list?.isList) there.run([...command.texts.slice(0, 1), ...list.texts]);
  else for (const line of command.texts) there.script(line);
}

/** Names such as `remove` and `replace` are also a list's or a string's, so they count only on these. */
const MODULES = "os shutil fs fsp promises Deno Bun File FileUtils Dir IO require";

/** Notes what a call does to files. */
export function perform(invocation: Invocation): void {
  const { call, language, owner, self, named } = invocation;
  const name = invocation.name.replace(/Sync$/, "");
  const isMethod = self.isPath || isOneOf(name, "write_text write_bytes read_text read_bytes");
  const keywords = ["file", "path", "src", "dst"].flatMap((key) => (language === "python" && named.get(key)) || []);
  const args = [...(isMethod ? [self] : []), ...invocation.args, ...keywords];
  const [first = ANY, second = ANY] = args;
  const isSure = isMethod || !owner || isOneOf(owner, MODULES) || name !== invocation.name;
  const is = (always: string, ifSure = ""): boolean => isOneOf(name, always) || (isSure && isOneOf(name, ifSure));
  const pairs = (act: (pair: [string, string]) => void): void => {
    for (const source of first.texts) {
      for (const target of second.texts) {
        act([
          source,
          call.kind(target) === "dir" && name !== "copytree" ? joinPaths(target, path.basename(source)) : target,
        ]);
      }
    }
  };
  const creating =
    "writeFile appendFile createWriteStream writeTextFile file_put_contents write_text write_bytes makedirs mkdir mkdir_p";
  if (is("", "open") || isOneOf(name, "ZipFile fopen")) open(invocation, args);
  else if (
    is(`${creating} to_csv to_json savefig extractall`, "touch truncate chmod chown utime rmdir") ||
    (owner && is("", "write"))
  ) {
    for (const file of first.texts) call.write(file);
  } else if (is("rmtree rm_rf rm_r rm_f unlink removedirs", "rm remove delete")) {
    for (const file of first.texts) call.remove(file);
  } else if (is("copyFile copyfile copy2 copytree cp_r", "cp copy")) pairs((pair) => copy(call, pair));
  else if (is("", "rename move mv") || (name === "replace" && (owner === "os" || self.isPath))) {
    pairs((pair) => move(call, pair));
  } else if (is("symlink")) pairs((pair) => link(call, pair, true));
  else if (is("symlink_to")) link(call, [second.texts[0] ?? UNKNOWN, first.texts[0] ?? UNKNOWN], true);
  else if (
    is("readFile createReadStream readTextFile file_get_contents read_text read_bytes readdir listdir", "read")
  ) {
    call.read(first.texts);
  } else if (is("chdir")) call.shell.cwd = call.locate(first.texts[0] ?? UNKNOWN);
  else if (name === "input" && named.has("inplace")) for (const file of first.texts) call.write(file);
  else if (owner === "subprocess" || is("system popen execFile check_output check_call", "spawn")) spawn(invocation);
  else if (language === "js" && is("", "exec")) spawn(invocation);
}
