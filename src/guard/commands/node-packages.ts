// npm, pnpm, yarn and bun. Their caches are incidental; the manifest, the lockfile and node_modules are not.
import path from "node:path";
import { ancestors, within } from "../../base/files";
import { PACKAGE_DIR } from "../../team/install";
import type { Call, Table } from "../shell/call";
import { matches } from "../shell/glob";
import { isOneOf, type Options } from "../shell/options";
import { isKnown, UNKNOWN } from "../touch";
import { runPackage } from "./wrappers";

const ADDING = "add remove rm uninstall un r unlink update up upgrade link ln";
const INSTALLING = "install i in ci clean-install it dedupe prune rebuild";
const LOCKS = "package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb";

/** The nearest folder, from the current one up, that passes `test`. */
export function nearest(call: Call, test: (dir: string) => boolean): string | undefined {
  const here = call.locate(".");
  return isKnown(here) ? ancestors(here).find(test) : undefined;
}

export function holds(call: Call, dir: string, name: string, pattern?: RegExp): boolean {
  const file = path.join(dir, name);
  return call.scene.disk.has(file) && (!pattern || pattern.test(call.scene.disk.text(file)()));
}

/** The packages that a workspace flag picks, by path or by name. Only agents' packages are known by name. */
function selected(call: Call, root: string, selector: string): string[] {
  const pattern = selector.replace(/^\.\.\.|\.\.\.$|[{}]/g, "");
  const dirs = [...call.scene.setting.team.agents.values()].map(({ dir }) => dir);
  const named = dirs.filter((dir) => {
    const name = /"name"\s*:\s*"([^"]*)"/.exec(call.scene.disk.text(path.join(dir, "package.json"))())?.[1];
    const names = [name ?? "", path.basename(name ?? dir), path.relative(root, dir), `./${path.relative(root, dir)}`];
    return names.some((it) => matches(pattern, it));
  });
  if (named.length) return named;
  const found = [pattern, path.join(root, pattern)].find((dir) => call.kind(dir) === "dir");
  return [found ? call.locate(found) : UNKNOWN];
}

/** What the verb does to a package: changes its manifest, only installs, or neither. */
function effectOf(verb: string, rest: string[], options: Options): "manifest" | "install" | undefined {
  if (isOneOf(verb, INSTALLING)) return rest.length && !options.has("no-save") ? "manifest" : "install";
  if (verb === "audit" && (rest[0] === "fix" || options.has("fix"))) return "install";
  const edits = verb === "pkg" ? isOneOf(rest[0], "set delete fix") : verb === "version" && rest.length > 0;
  return edits || isOneOf(verb, ADDING) ? "manifest" : undefined;
}

function manager(outer: Call): void {
  const isNpm = outer.name === "npm";
  const flag = isNpm ? "w workspace" : "F filter";
  const valued = `${flag} prefix C dir cwd registry cache tag omit loglevel location pack-destination`;
  const leading = outer.options({ valued, leading: true });
  const [verb = outer.name === "yarn" && !leading.has("v version h") ? "install" : "", ...after] = leading.operands;
  const runsProgram = !isNpm && !isOneOf(verb, `${ADDING} ${INSTALLING}`);
  const options = outer.options(valued);
  const scope = runsProgram ? leading : options;
  const call = outer.in(scope.get("prefix C dir cwd"));
  const rest = options.operands.slice(1);
  const own = nearest(call, (dir) => holds(call, dir, "package.json")) ?? call.locate(".");
  const root = nearest(
    call,
    (dir) => holds(call, dir, "pnpm-workspace.yaml") || holds(call, dir, "package.json", /"workspaces"\s*:/),
  );
  const picked = scope.all(flag).flatMap((selector) => selected(call, root ?? call.scene.setting.team.root, selector));
  // npm makes a package wherever --prefix points.
  const here = isNpm && options.has("prefix") ? call.locate(".") : own;
  const isAll = scope.has(isNpm ? "workspaces" : "r recursive w W workspace-root") || outer.args.includes("-ws");
  const packages = isAll ? [root ?? own] : picked.length ? picked : [here];

  if (verb === "workspace") {
    for (const dir of selected(call, root ?? call.scene.setting.team.root, after[0] ?? ""))
      call.in(dir).run([call.name, ...after.slice(1)]);
  } else if (isOneOf(verb, "exec x dlx")) {
    for (const dir of picked.length ? picked : ["."]) runPackage(call.in(dir), after);
  } else if (options.has("dry-run help")) return;
  else if (isOneOf(verb, "init create")) {
    if (!rest.length) call.keep(call.write("package.json"));
    else call.fill(rest[1] ?? `./${UNKNOWN}`);
  } else if (verb === "pack") call.fill(options.get("pack-destination") ?? ".");
  else if (verb === "set" || (verb === "config" && isOneOf(rest[0], "set delete rm"))) {
    call.write(`${options.get("location") === "project" ? own : (call.env("HOME") ?? "/home")}/.npmrc`);
  } else {
    const effect = effectOf(verb === "global" ? (rest[0] ?? "") : verb, rest, options);
    const isGlobal = verb === "global" || options.has("g global") || options.get("location") === "global";
    if (!effect) runScript(call, verb, after);
    else if (isGlobal || (verb === "link" && !rest.length)) {
      const prefix = options.has("prefix") ? here : (call.env("npm_config_prefix") ?? "/usr/local");
      call.write(`${prefix}/lib/node_modules`, { advice: "can install into your own package instead." });
    } else {
      for (const dir of packages) call.write(`${dir}/${effect === "manifest" ? "package.json" : "node_modules"}`);
      if (root && !isOneOf(verb, "pkg version")) installAt(call, root);
      if (isOneOf(verb, "ci clean-install") && within(path.join(root ?? here, "node_modules"), PACKAGE_DIR))
        call.write(PACKAGE_DIR, { advice: "ci empties node_modules, where the guard is installed. Use install." });
    }
  }
}

/** A workspace has one lockfile and one node_modules, which `shared` opens to all. */
function installAt(call: Call, root: string): void {
  const advice = "writes this for the whole workspace. The operator can list it under `shared` in team.json.";
  const locks = LOCKS.split(" ").filter((lock) => holds(call, root, lock));
  for (const name of ["node_modules", ...locks.slice(0, 1)]) call.write(path.join(root, name), { advice });
}

/** A package's script is not followed. But `pnpm prettier` runs the program, and `bun -e` runs code. */
function runScript(call: Call, verb: string, args: string[]): void {
  if (call.name === "bun" && (call.args[0] === "-e" || /\.[jt]s$/.test(verb))) call.run(["node", ...call.args]);
  else if (verb === "build" && call.name === "bun") call.run(["esbuild", ...args]);
  else if (call.name === "npm" || !verb || isOneOf(verb, "run test patch env")) call.opaque();
  else call.run([verb, ...args]);
}

export function nodePackageCommands(): Table {
  return { "npm pnpm yarn bun": manager };
}
