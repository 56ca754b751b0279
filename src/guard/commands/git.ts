// Git. What it writes in .git is incidental; what it does to working files, the index and its config is not.

import path from "node:path";
import { ancestors, within } from "../../base/files";
import { diffFiles } from "../patches";
import { Call, type Table } from "../shell/call";
import { isGlob } from "../shell/glob";
import { isOneOf, type Options } from "../shell/options";
import { asLines } from "../shell/state";
import { isKnown, type PathAction, UNKNOWN } from "../touch";
import { move, pairsOf } from "./files";
import { noteBranches } from "./git-branches";
import { COMMIT_OPTIONS, gh, notePush, noteSharedHistory } from "./git-history";
import { standIn } from "./walk";

interface Git {
  /** With the verb's own arguments, in the directory where git runs. */
  call: Call;
  options: Options;
  /** The top of the working tree. */
  top: string;
}
type Verb = (git: Git) => void;

const VALUED = "m message o output exclude";
const READING =
  "status log show diff blame grep ls-files ls-tree ls-remote rev-parse rev-list cat-file describe shortlog " +
  "show-ref for-each-ref merge-base name-rev fsck count-objects verify-commit verify-tag check-ignore diff-tree " +
  "diff-index whatchanged range-diff cherry show-branch help version var archive format-patch bundle clone init config";
const LISTING = "list show get-url -v -vv -a -r -l --list --show-current --contains --merged status verify";
const NO_PATHS = "would rewrite the files of all who share this checkout. To undo your own: git restore -- PATHS";

/** A pathspec as a path. What a wildcard in the middle leads to is unknown. */
function specPath({ top }: Git, spec: string): string[] {
  if (/^:([!^]|\([^)]*exclude)/.test(spec)) return [];
  const typed = spec.replace(/^:(\/|\([^)]*top[^)]*\))/, () => `${top}/`).replace(/^:\([^)]*\)/, "");
  return [isGlob(typed) ? standIn(typed.startsWith("/") ? "" : ".", typed) : typed];
}

/** Git's wildcards cross folders, and take every match: these are the teammates' directories that one can reach. */
function reached({ call }: Git, typed: string): string[] {
  const { team, agent } = call.scene.setting;
  const [start = ""] = call.locate(typed).split(UNKNOWN);
  const others = [...team.agents.values()].filter(({ name }) => name !== agent.name);
  return start ? others.flatMap(({ dir }) => (dir.startsWith(start) ? dir : [])) : [];
}

/** With no paths, the whole working tree. */
function touchPaths(git: Git, action: PathAction, specs: string[], advice = NO_PATHS): void {
  const paths = specs.flatMap((spec) => specPath(git, spec));
  const how = { deep: true, follow: false, advice: paths.length ? undefined : advice };
  for (const file of paths.length ? paths : [git.top]) {
    if (action === "write") git.call.bring(file, how);
    else git.call.touch(action, file, how);
  }
  const wild = specs.filter((spec) => isKnown(spec) && isGlob(spec)).flatMap((spec) => specPath(git, spec));
  for (const dir of wild.filter((it) => !isKnown(it)).flatMap((it) => reached(git, it))) git.call.touch(action, dir);
}

const wholeTree: Verb = (git) => touchPaths(git, "write", []);

const checkout: Verb = (git) => {
  const { operands, dashes } = git.options;
  const isPath = (word: string): boolean => /^[.:/]|[*\0]|\.[a-z]+$/.test(word) || git.call.kind(word) !== "none";
  if (git.options.has("b B c C create orphan")) {
    // A new branch at the present commit changes no file.
    if (operands.slice(1).some((start) => start !== "HEAD") || git.options.has("f force")) wholeTree(git);
  } else if (dashes !== undefined) touchPaths(git, "write", operands.slice(dashes));
  else if (operands.length === 1 && !isKnown(operands[0] ?? "")) wholeTree(git);
  else touchPaths(git, "write", operands.slice(isPath(operands[0] ?? "") ? 0 : 1));
};

const stash: Verb = (git) => {
  const [verb = "push", ...paths] = git.options.dashes === 0 ? ["push", ...git.options.operands] : git.options.operands;
  const advice = "would change the files of all who share this checkout. For your own: git stash push -- PATHS";
  // With --all it would take the agent's hooks, which git ignores.
  const action = git.options.has("a all") ? "remove" : "write";
  if (!isOneOf(verb, "list show create store drop clear"))
    touchPaths(git, action, verb === "push" ? paths : [], advice);
};

const clean: Verb = (git) => {
  const { call, top } = git;
  const options = call.options("e exclude");
  if (options.has("n dry-run")) return;
  const isAllOwn = within(call.scene.setting.agent.dir, top);
  // In its own directory it would take the agent's hooks and identity, which git doesn't track.
  const action = options.has("x X") || (options.has("d") && !isAllOwn) ? "remove" : "write";
  for (const file of options.operands.length ? options.operands.flatMap((it) => specPath(git, it)) : ["."]) {
    call.touch(action, file, { deep: true, follow: false, advice: "clean can be given paths: git clean -fd -- PATHS" });
  }
};

const apply: Verb = (git) => {
  const { call, top } = git;
  const options = call.options("p directory exclude include");
  if (options.has("check stat numstat summary") && !options.has("apply")) return;
  const here = call.locate(".");
  for (const source of options.operands.length ? options.operands : ["-"]) {
    const diff = call.contents(source)();
    const base = /^diff --git /m.test(diff) ? top : here;
    const files = diffFiles(diff, Number(options.get("p") ?? 1));
    const directory = options.get("directory") ?? "";
    // A patch that can't be read may write anything below here, as restoring the folder would.
    if (!files.length) call.bring(options.has("unsafe-paths") && directory ? directory : ".", { deep: true });
    for (const file of files.map((it) => path.join(base, directory, it))) {
      // Git skips a path outside the current folder; one in no real folder is a slip, not a stray write.
      if (within(here, file) || call.kind(path.dirname(file)) === "dir") call.bring(file);
    }
  }
};

const config: Verb = ({ call, top }) => {
  const options = call.options("f file type default");
  const [first] = options.operands;
  const sets = options.operands.length > 1 && first !== "get" && !options.has("get get-all get-regexp get-urlmatch");
  if (!sets && !options.has("unset unset-all e edit remove-section") && first !== "edit") return;
  const global = options.has("global") ? `${call.env("HOME") ?? "/home"}/.gitconfig` : undefined;
  const file = options.get("f file") ?? global ?? (options.has("system") ? "/etc/gitconfig" : `${top}/.git/config`);
  call.write(file, { advice: "takes a setting for one command: git -c NAME=VALUE …" });
};

function newCheckout(call: Call, dir: string): void {
  call.fill(dir);
  call.makeDir(call.locate(`${dir}/.git`));
}

const listFiles = (call: Call, specs: string[]): void => {
  const inside = (spec: string): string => (call.kind(spec) === "file" ? spec : standIn(spec));
  const listed = (spec: string): string => (isGlob(spec) ? standIn(".", spec) : inside(spec));
  call.print(asLines((specs.length ? specs : ["."]).map(listed)));
};

function verbs(): Record<string, Verb> {
  return {
    "add stage": (git) => {
      const { options } = git;
      if (options.has("n dry-run") || !(options.operands.length || options.has("A all u update p"))) return;
      touchPaths(git, "stage", options.operands, "would stage others' work too. Name your own: git add -- PATHS");
    },
    commit: (git) => {
      const options = git.call.options(COMMIT_OPTIONS);
      git.call.read(options.all("F file"));
      if (options.has("dry-run") || !(options.operands.length || options.has("a all"))) return;
      touchPaths(git, "stage", options.operands, "would commit others' work too. Name your own: git commit -- PATHS");
    },
    checkout,
    switch: (git) => (git.options.has("c C create") ? checkout(git) : wholeTree(git)),
    restore: (git) => {
      const options = git.call.options("s source");
      const isIndexOnly = options.has("S staged") && !options.has("W worktree");
      touchPaths(git, isIndexOnly ? "stage" : "write", options.operands);
    },
    reset: (git) => {
      if (git.options.has("hard merge keep")) wholeTree(git);
    },
    stash,
    clean,
    apply,
    rm: (git) => {
      if (git.options.has("n dry-run")) return;
      touchPaths(git, git.options.has("cached") ? "stage" : "remove", git.options.operands);
    },
    mv: ({ call, options }) => {
      for (const pair of options.has("n dry-run") ? [] : pairsOf(call, options)) move(call, pair);
    },
    "pull merge rebase cherry-pick revert am bisect filter-branch filter-repo sparse-checkout checkout-index": (
      git,
    ) => {
      if (!isOneOf(git.options.operands[0], "log list")) wholeTree(git);
    },
    "read-tree": (git) => git.options.has("u") && wholeTree(git),
    submodule: (git) => {
      const [verb, ...rest] = git.options.operands;
      if (isOneOf(verb, "add update deinit")) touchPaths(git, "write", verb === "add" ? [] : rest);
    },
    config,
    remote: ({ call, options, top }) => {
      if (isOneOf(options.operands[0], "add remove rm rename set-url")) call.write(top);
    },
    init: ({ call }) => newCheckout(call, call.options("b initial-branch template").operands[0] ?? "."),
    clone: ({ call }) => {
      const [source = "", dir] = call.options("b branch depth o origin c config j reference filter").operands;
      call.mayRead([source]);
      newCheckout(call, dir ?? `./${path.basename(source, ".git")}`);
    },
    worktree: ({ call }) => {
      const [verb, dir = "", to] = call.options("b B reason").operands;
      if (verb === "add") newCheckout(call, dir);
      if (verb === "remove" || verb === "move") call.remove(dir);
      if (verb === "move" && to) newCheckout(call, to);
    },
    "diff log show archive blame": ({ call, options }) => {
      call.mayRead(options.operands);
      for (const file of options.all("o output")) call.write(file);
    },
    "format-patch": ({ call }) => {
      const options = call.options("o output-directory");
      if (!options.has("stdout")) call.fill(options.get("o output-directory") ?? ".");
    },
    bundle: ({ call, options }) => options.operands[0] === "create" && call.write(options.operands[1] ?? ""),
    "rev-parse": ({ call, options, top }) => {
      if (options.has("show-toplevel")) call.print(`${top}\n`);
      else if (options.has("git-dir git-common-dir absolute-git-dir")) call.print(`${top}/.git\n`);
      else if (options.has("git-path")) call.print(`${top}/.git/${options.operands[0]}\n`);
    },
    "ls-files": ({ call, options }) => listFiles(call, options.operands),
    grep: ({ call, options }) => {
      call.mayRead(options.operands.slice(1));
      if (options.has("l name-only files-with-matches")) listFiles(call, options.operands.slice(1));
    },
  };
}

function topOf(call: Call, gitDir: string | undefined): string {
  if (gitDir !== undefined) return call.locate(gitDir).replace(/\/\.git$/, "");
  const here = call.locate(".");
  if (!isKnown(here)) return here;
  return ancestors(here).find((dir) => call.scene.disk.has(path.join(dir, ".git"))) ?? here;
}

function git(outer: Call): void {
  const global = outer.options({ valued: "C c git-dir work-tree namespace", leading: true });
  const [verb = "", ...args] = global.operands;
  const call = new Call("git", args, outer.in(...global.all("C")).shell, outer.io);
  const repository = topOf(call, global.get("git-dir") ?? call.env("GIT_DIR"));
  const tree = global.get("work-tree") ?? call.env("GIT_WORK_TREE");
  const top = tree ? call.locate(tree) : repository;
  if (tree && !within(top, call.locate("."))) call.shell.cwd = top;
  const options = call.options(VALUED);
  call.mayRead(global.all("c").map((setting) => setting.replace(/^[^=]*=/, "")));
  if (!verb || options.has("help")) return;
  const lists = args.length ? isOneOf(args[0], LISTING) : isOneOf(verb, "branch tag remote reflog");
  const showsRef = verb === "symbolic-ref" && options.operands.length < 2 && !options.has("d delete");
  const isReading =
    isOneOf(verb, READING) || lists || showsRef || (verb === "reflog" && !isOneOf(args[0], "expire delete"));
  // In a repository that isn't the agent's to share, such as the audit, even a commit is a write.
  const { team, agent } = call.scene.setting;
  const isHome = agent.worktree ? repository === agent.dir : within(repository, agent.dir);
  if (!isReading && !isHome) call.write(repository);
  if (!isReading && isHome && [...team.agents.values()].some((it) => it.worktree)) noteBranches(verb, call);
  const isShared = isHome && !within(agent.dir, repository);
  if (!isReading && isShared) noteSharedHistory(verb, call, repository);
  if (verb === "push" && (isShared || agent.worktree)) notePush(call);
  Object.entries(verbs()).find(([names]) => isOneOf(verb, names))?.[1]({ call, options, top });
  outer.printed = call.printed;
}

export function gitCommands(): Table {
  return { git, gh };
}
