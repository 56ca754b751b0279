// One simple command: its assignments, its words and its redirections.

import { UNKNOWN } from "../touch";
import { Call } from "./call";
import type { Text } from "./disk";
import { assign, type Io, joined, LIKELY, type Shell, type Status, variable } from "./state";
import type { Assignment, Command, Redirection } from "./syntax";
import { fieldsOf, hereText, textOf } from "./words";

function assignment({ name, value, append, index }: Assignment, shell: Shell): void {
  const old = variable(shell, name);
  if (value.type === "ArrayValue") {
    const elements = value.elements.flatMap((word) => fieldsOf(word, shell));
    assign(shell, name, append ? [...(old ?? []), ...elements] : elements);
  } else if (index) {
    assign(shell, name, [...(old ?? []), `[${textOf(index, shell)}]=${textOf(value, shell)}`]);
  } else assign(shell, name, [(append ? (old?.[0] ?? UNKNOWN) : "") + textOf(value, shell)]);
}

/** Does `work` with the streams redirected, and remembers what it writes: that may be run later in the line. */
export function redirected(redirects: readonly Redirection[], shell: Shell, io: Io, work: (io: Io) => Status): Status {
  if (!redirects.length) return work(io);
  const inner: Io = { ...io };
  const [input, output] = [new Call("<", [], shell, io), new Call(">", [], shell, io)];
  const { scene } = shell;
  let kept: { file: string; before: Text[] } | undefined;
  for (const redirect of redirects) {
    if (redirect.type === "HereDoc" || redirect.type === "HereString") {
      const text =
        redirect.type === "HereDoc"
          ? hereText(redirect, shell)
          : `${redirect.target ? textOf(redirect.target, shell) : ""}\n`;
      inner.stdin = () => text;
      continue;
    }
    const { operator, descriptor, target } = redirect;
    const isStdout = !descriptor || (descriptor.type === "FileDescriptor" && descriptor.value === 1);
    for (const file of target ? fieldsOf(target, shell) : []) {
      if (operator === "<") inner.stdin = input.contents(file);
      else if (operator !== "<&") {
        if (isStdout) inner.stdout = [];
        if (operator === ">&" && /^(\d+-?|-)$/.test(file)) continue;
        const before = operator.endsWith(">>") ? scene.disk.entry(output.locate(file)).text : undefined;
        const real = output.write(file);
        if (isStdout) kept = { file: real, before: before ? [before] : [] };
      }
    }
  }
  const status = work(inner);
  if (kept) output.keep(kept.file, joined(scene, [...kept.before, ...inner.stdout]));
  return status;
}

export function simpleCommand(node: Command, shell: Shell, io: Io): Status {
  const argv = node.name ? fieldsOf(node.name, shell) : [];
  for (const arg of node.args) {
    if (arg.type === "Word") for (const field of fieldsOf(arg, shell)) argv.push(field);
    else assignment(arg, shell);
  }
  const assignments = node.prefix.filter((it) => it.type === "Assignment");
  const { vars } = shell;
  return redirected(node.redirects, shell, io, (inner) => {
    for (const each of assignments) assignment(each, shell);
    if (!argv.length) {
      // As in `$(< file)`.
      if (!assignments.length && inner.stdin !== io.stdin) inner.stdout.push(inner.stdin);
      return LIKELY;
    }
    const status = shell.scene.execute(argv, shell, inner);
    // `NAME=value command` lasts for that command only.
    for (const { name } of assignments) {
      const [restored, old] = [new Map(shell.vars), vars.get(name)];
      if (old) restored.set(name, old);
      else restored.delete(name);
      shell.vars = restored;
    }
    return status;
  });
}
