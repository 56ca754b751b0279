// The common shapes of a table's entry.
import type { Call, Handler } from "../shell/call";
import { type Grammar, isOneOf, type Options, parseOptions } from "../shell/options";

export interface Spec extends Grammar {
  /** Options whose value is a file or folder that it writes. */
  out?: string;
  /** Which operands it writes. It reads the others. */
  writes?: "all" | "first" | "last" | "second" | "rest";
  /** It writes them only with one of these options. */
  when?: string;
  /** It writes nothing with one of these options. */
  unless?: string;
  /** It works through folders, and with no operand takes the current one. */
  tree?: boolean;
}

function writtenBy({ writes, when, tree }: Spec, options: Options): string[] {
  const { operands } = options;
  if (!writes || (when && !options.has(when))) return [];
  const [from, to] = { all: [0], first: [0, 1], last: [-1], second: [1, 2], rest: [1] }[writes];
  return tree && !operands.length ? ["."] : operands.slice(from, to);
}

export function follow(spec: Spec, call: Call, args: string[] = call.args): void {
  const options = parseOptions(args, { ...spec, valued: `${spec.valued ?? ""} ${spec.out ?? ""}` });
  call.mayRead(args);
  if (options.has(`help ${spec.unless ?? ""}`) || args.join() === "--version") return;
  for (const file of writtenBy(spec, options)) if (file !== "-") call.write(file, { deep: spec.tree });
  for (const file of options.all(spec.out ?? "")) if (file !== "-") call.write(file);
}

export function entry(spec: Spec): Handler {
  return (call) => follow(spec, call);
}

/** For a program whose first argument says what it does. Each key is one or more of those words. */
export function subcommands(specs: Record<string, Spec>): Handler {
  return (call) => {
    const [verb, ...args] = call.args;
    const spec = Object.entries(specs).find(([names]) => isOneOf(verb, names))?.[1];
    if (!spec) call.opaque();
    follow(spec ?? {}, call, args);
  };
}
