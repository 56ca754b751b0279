// What is known while a line is followed.

import path from "node:path";
import { refuse } from "../../base/errors";
import { nativePath } from "../../base/platform";
import { normalName } from "../../team/names";
import { isDevice } from "../policy";
import type { Setting } from "../setting";
import { isKnown, type Touch, UNKNOWN } from "../touch";
import type { Disk, Text } from "./disk";
import type { SyntaxNode } from "./syntax";

/** One for the whole call. */
export interface Scene {
  setting: Setting;
  disk: Disk;
  touches: Touch[];
  work: number;
  /** How many functions, wrappers and nested scripts are open. */
  depth: number;
  /** Variables that a branch may or may not have set, and how often one was used. No test of them is sure. */
  doubted: Set<string>;
  doubts: number;
  /** A line with a `cd` to a missing folder is followed twice: as if that were there, and as if the `cd` failed. */
  sawMissingFolder?: boolean;
  failsCd: boolean;
  run(node: SyntaxNode, shell: Shell, io: Io): Status;
  execute(argv: string[], shell: Shell, io: Io): Status;
}

/** One shell process. Its fields are replaced and never changed, so a copy is a subshell. */
export interface Shell {
  scene: Scene;
  /** As `cd` keeps it, links and all. */
  cwd: string;
  /** Over the session's environment. A scalar is a list of one, and an unset variable a list of none. */
  vars: ReadonlyMap<string, string[]>;
  /** `$0`, `$1` and so on. */
  args: string[];
  dirs: string[];
  functions: ReadonlyMap<string, SyntaxNode>;
  halt?: "exit" | "return" | "break" | "continue";
}

export interface Io {
  stdin: Text;
  stdout: Text[];
}

/** How a command is expected to end. Unless that is `sure`, what would run otherwise is judged too. */
export interface Status {
  ok: boolean;
  sure: boolean;
}

export const LIKELY: Status = { ok: true, sure: false };
export const unknownText: Text = () => UNKNOWN;

/** In steps of roughly one command or file each. Past the first, loops are cut short; past the second, it gives up. */
const [SOFT_LIMIT, HARD_LIMIT] = [20_000, 100_000];

export function spend(scene: Scene, work = 1): void {
  scene.work += work;
  // Passing instead would let a busy loop hide whatever follows it.
  if (scene.work > HARD_LIMIT || scene.depth > 60) refuse("the shell line is too large to follow. Split it up");
}

export function isPastSoftLimit(scene: Scene): boolean {
  return scene.work > SOFT_LIMIT;
}

/** Worked out at most once. Text that depends on itself, as in `cat a >> a`, is unknown. */
export function lazy(scene: Scene, work: Text): Text {
  let text: string | undefined;
  return () => {
    if (text !== undefined) return text;
    text = UNKNOWN;
    text = work();
    spend(scene, text.length / 500);
    return text;
  };
}

export function joined(scene: Scene, pieces: Text[]): Text {
  return lazy(scene, () => pieces.map((piece) => piece()).join(""));
}

export function linesOf(text: string): string[] {
  return text.split("\n").filter(Boolean);
}

export function asLines(items: string[]): string {
  return items.map((item) => `${item}\n`).join("");
}

/** A long list's first items, and then one for each further folder, since the folder decides the verdict. */
export function thinned(items: string[]): string[] {
  const folders = new Set<string>();
  return items.filter((item, i) => {
    const folder = item.slice(0, item.lastIndexOf("/") + 1);
    return folders.size < folders.add(folder).size || i < 200;
  });
}

/** The real path of `typed`. */
export function locate({ scene, cwd }: Shell, typed: string, followLast = true): string {
  if (isDevice(typed)) return typed;
  const given = nativePath(typed);
  const route = path.isAbsolute(given) || given.startsWith(UNKNOWN) ? given : cwd + path.sep + given;
  spend(scene, 0.1 + Math.min(route.length / 200, 20) ** 2);
  return route.startsWith(UNKNOWN) ? UNKNOWN : scene.disk.resolve(route, followLast);
}

/** Undefined if nothing is known of it: an earlier call may have set it. */
export function variable(shell: Shell, name: string): string[] | undefined {
  const { args, vars, scene } = shell;
  if (scene.doubted.has(name)) scene.doubts++;
  if (name === "@" || name === "*") return args.slice(1);
  if (name === "#") return [args.every(isKnown) ? String(args.length - 1) : UNKNOWN];
  if (/^\d+$/.test(name)) return args.slice(Number(name), Number(name) + 1);
  if (name === "BASH_SOURCE") return args.slice(0, 1);
  if (name === "PWD") return [shell.cwd];
  // The hook's own OLDPWD is not the session's.
  const inherited = name !== "OLDPWD" && Object.hasOwn(scene.setting.env, name) ? scene.setting.env[name] : undefined;
  return vars.get(name) ?? (inherited === undefined ? undefined : [inherited]);
}

function changesIdentity(shell: Shell, name: string, [value]: string[]): boolean {
  const { agent, team } = shell.scene.setting;
  if (name === "AIPASS_AGENT") return normalName(value ?? "") !== agent.name;
  return name === "AIPASS_TEAM" && (!value || locate(shell, value) !== team.root);
}

/** Every way to set or unset a variable ends here, so none changes the identity unseen. */
export function assign(shell: Shell, name: string, values: string[]): void {
  if (changesIdentity(shell, name, values)) {
    const target = `${values.length ? "Setting" : "Unsetting"} ${name}`;
    shell.scene.touches.push({ action: "impersonate", target, command: "sh" });
  }
  spend(shell.scene, (shell.vars.size + values.length) / 50);
  shell.vars = new Map(shell.vars).set(name, values);
}
