// Follows a shell line without running any of it. Every branch that may run is judged; the
// working directory and the variables carry on from the likeliest one.

import { execute } from "../commands/table";
import type { Setting } from "../setting";
import { isKnown, type Touch, UNKNOWN } from "../touch";
import { Disk } from "./disk";
import { redirected, simpleCommand } from "./simple";
import {
  assign,
  type Io,
  isPastSoftLimit,
  joined,
  LIKELY,
  linesOf,
  type Scene,
  type Shell,
  type Status,
  spend,
  thinned,
  unknownText,
} from "./state";
import {
  type AndOr,
  type Case,
  type If,
  type Pipeline,
  parseScript,
  readingsOf,
  type SyntaxNode,
  type While,
} from "./syntax";
import { bracketTest, compared, not } from "./tests";
import { fieldsOf, patternOf, substitutions, textOf } from "./words";

type Branch = [condition: (shell: Shell) => Status, body: SyntaxNode];

/** Runs `work` as far as `condition` says it would run. */
function when(condition: Status, shell: Shell, io: Io, work: (shell: Shell, io: Io) => Status): Status | undefined {
  if (condition.sure) return condition.ok ? work(shell, io) : undefined;
  const branch = { ...shell };
  const status = work(branch, condition.ok ? io : { ...io, stdout: [] });
  for (const [name, value] of branch.vars) if (shell.vars.get(name) !== value) shell.scene.doubted.add(name);
  // An `exit` that may not be reached must not hide what follows it.
  if (!condition.ok || branch.halt) return undefined;
  Object.assign(shell, branch);
  return { ok: status.ok, sure: false };
}

function tested({ scene }: Shell, test: () => Status): Status {
  const { doubts } = scene;
  const { ok, sure } = test();
  return { ok, sure: sure && doubts === scene.doubts };
}

function andOr({ commands, operators }: AndOr, shell: Shell, io: Io): Status {
  let status = LIKELY;
  let from = 0;
  while (from < commands.length && !shell.halt) {
    const condition = from === 0 ? { ok: true, sure: true } : operators[from - 1] === "&&" ? status : not(status);
    // A run of `&&` is one branch: in `[ -d x ] && cd x && rm y`, the `rm` is judged in x either way.
    let to = from + 1;
    while (!condition.sure && operators[to - 1] === "&&" && operators[from - 1] === "&&") to++;
    const chain = commands.slice(from, to);
    status = when(condition, shell, io, (inner, streams) => sequence(chain, inner, streams)) ?? status;
    from = to;
  }
  return status;
}

/** The first branch whose condition holds, as in `if` and `case`. */
function firstOf(branches: Branch[], shell: Shell, io: Io): Status {
  const [branch, ...others] = branches;
  if (!branch) return LIKELY;
  spend(shell.scene, branches.length / 50);
  const condition = branch[0](shell);
  const before = { ...shell };
  when(condition, condition.ok ? shell : before, io, (inner, streams) => run(branch[1], inner, streams));
  when(not(condition), condition.ok ? before : shell, io, (inner, streams) => firstOf(others, inner, streams));
  return LIKELY;
}

function ifClause(node: If, shell: Shell, io: Io): Status {
  const branches = [node, ...node.elif].map((it): Branch => [(inner) => run(it.clause, inner, io), it.then]);
  return firstOf(node.else ? [...branches, [() => ({ ok: true, sure: true }), node.else]] : branches, shell, io);
}

function caseClause({ word, items }: Case, shell: Shell, io: Io): Status {
  const { doubts } = shell.scene;
  const text = textOf(word, shell);
  const isSure = doubts === shell.scene.doubts && items.every(({ terminator = ";;" }) => terminator === ";;");
  const branches = items.map(({ pattern, body }): Branch => {
    const results = pattern.map((it) => compared(text, "==", patternOf(it, shell)));
    return [() => ({ ok: results.some((it) => it.ok), sure: isSure && results.every((it) => it.sure) }), body];
  });
  return firstOf(branches, shell, io);
}

function loop(items: string[], shell: Shell, round: (item: string) => void): Status {
  const chosen = thinned(items);
  for (const [i, item] of chosen.entries()) {
    if (i > 0 && i < chosen.length - 1 && isPastSoftLimit(shell.scene)) {
      if (i === chosen.length - 2) shell.scene.touches.push({ action: "run", target: "a long loop", command: "sh" });
      continue;
    }
    round(item);
    const { halt } = shell;
    if (halt === "break" || halt === "continue") shell.halt = undefined;
    if (halt && halt !== "continue") break;
  }
  // A loop over what isn't known may never be entered, so its `exit` must not hide what follows.
  if (!items.every(isKnown)) shell.halt = undefined;
  return LIKELY;
}

/** `while read` goes round once for each line of its input; any other, once. */
function whileLoop({ clause, body }: While, shell: Shell, io: Io): Status {
  const first = clause.commands[0]?.command;
  const head = first?.type === "AndOr" ? first.commands[0] : first;
  const lines = head?.type === "Command" && head.name?.value === "read" ? linesOf(io.stdin()) : [];
  return loop(lines.length ? lines : [UNKNOWN], shell, (line) => {
    run(clause, shell, { ...io, stdin: () => line });
    run(body, shell, { ...io, stdin: unknownText });
  });
}

function pipeline({ commands, prefixes }: Pipeline, shell: Shell, io: Io): Status {
  let [stdin, status] = [io.stdin, LIKELY];
  for (const [i, command] of commands.entries()) {
    const stdout = i === commands.length - 1 ? io.stdout : [];
    status = run(command, commands.length > 1 ? { ...shell } : shell, { stdin, stdout });
    stdin = joined(shell.scene, stdout);
  }
  return prefixes.filter(({ type }) => type === "Negation").reduce(not, status);
}

function sequence(nodes: readonly SyntaxNode[], shell: Shell, io: Io): Status {
  let status = LIKELY;
  for (const node of nodes) if (!shell.halt) status = run(node, shell, io);
  return status;
}

function run(node: SyntaxNode, shell: Shell, io: Io): Status {
  spend(shell.scene);
  switch (node.type) {
    case "Script":
    case "CompoundList":
      return sequence(node.commands, shell, io);
    case "Statement":
      return run(node.command, node.background ? { ...shell } : shell, io);
    case "Command":
      return tested(shell, () => simpleCommand(node, shell, io));
    case "Redirected":
      return redirected(node.redirects, shell, io, (inner) => run(node.command, shell, inner));
    case "AndOr":
      return andOr(node, shell, io);
    case "Pipeline":
      return pipeline(node, shell, io);
    case "BraceGroup":
      return run(node.body, shell, io);
    case "Subshell":
    case "Coproc":
      return run(node.body, { ...shell }, io);
    case "If":
      return ifClause(node, shell, io);
    case "Case":
      return caseClause(node, shell, io);
    case "While":
      return whileLoop(node, shell, io);
    case "For":
    case "Select": {
      const items = node.wordlist?.flatMap((word) => fieldsOf(word, shell)) ?? shell.args.slice(1);
      return loop(items.length ? items : [UNKNOWN], shell, (item) => {
        assign(shell, node.name.value, [item]);
        run(node.body, shell, io);
      });
    }
    case "ArithmeticFor":
      for (const part of [node.initialize, node.test, node.update]) if (part) substitutions(part, shell);
      return loop([UNKNOWN], shell, () => run(node.body, shell, io));
    case "Function":
      shell.functions = new Map(shell.functions).set(node.name.value, node.body);
      return LIKELY;
    case "TestCommand":
      return tested(shell, () => bracketTest(shell, node.expression));
    default:
      substitutions(node, shell);
      return LIKELY;
  }
}

function follow(setting: Setting, line: string, cwd: string, failsCd: boolean): Touch[] {
  const scene: Scene = {
    setting,
    disk: new Disk(setting.team),
    touches: [],
    work: 0,
    depth: 0,
    doubted: new Set(),
    doubts: 0,
    failsCd,
    run,
    execute,
  };
  const shell: Shell = { scene, cwd, vars: new Map(), args: [UNKNOWN], dirs: [], functions: new Map() };
  for (const command of parseScript(line).commands) {
    run(command, shell, { stdin: unknownText, stdout: [] });
    if (shell.halt === "exit") break;
    // Outside a function or loop, `return` and `break` only fail.
    shell.halt = undefined;
  }
  return scene.sawMissingFolder && !failsCd ? [...scene.touches, ...follow(setting, line, cwd, true)] : scene.touches;
}

/** The session's shell may be either, so a line that bash and zsh read differently is judged both ways. */
export function shellTouches(setting: Setting, line: string, cwd: string): Touch[] {
  return readingsOf(line).flatMap((reading) => follow(setting, reading, cwd, false));
}
