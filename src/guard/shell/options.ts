// A command's arguments, read as getopt would. Names are given without dashes, with spaces between them.

export interface Options {
  operands: string[];
  /** How many operands came before `--`, if it was there. */
  dashes?: number;
  has(names: string): boolean;
  all(names: string): string[];
  /** The last one given. */
  get(names: string): string | undefined;
}

export interface Grammar {
  /** Options that take a value. */
  valued?: string;
  /** Short options whose value, if any, is the rest of the word, as in `sed -i.bak`. */
  glued?: string;
  /** The first operand ends the options, as in a wrapper. */
  leading?: boolean;
  /** `-name` is one option, not four. */
  words?: boolean;
}

export function isOneOf(word: string | undefined, names: string | undefined): boolean {
  return !!word && !!names && names.split(" ").includes(word);
}

export function parseOptions(args: string[], { valued, glued, leading, words }: Grammar = {}): Options {
  const given: [string, string | undefined][] = [];
  let operands: string[] = [];
  let dashes: number | undefined;
  for (let i = 0; i < args.length; i++) {
    const arg = args[i] ?? "";
    const isOperand = arg.length < 2 || !arg.startsWith("-");
    if (arg === "--" || (isOperand && leading)) {
      if (!isOperand) dashes = operands.length;
      operands = operands.concat(args.slice(isOperand ? i : i + 1));
      break;
    }
    if (isOperand) operands.push(arg);
    else if (words || arg.startsWith("--")) {
      const [, name = "", value] = /^--?([^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
      given.push([name, value ?? (isOneOf(name, valued) ? args[++i] : undefined)]);
    } else {
      for (let at = 1; at < Math.min(arg.length, 50); at++) {
        const name = arg.charAt(at);
        const [isValued, isGlued] = [isOneOf(name, valued), isOneOf(name, glued)];
        given.push([name, isValued ? arg.slice(at + 1) || args[++i] : isGlued ? arg.slice(at + 1) : undefined]);
        if (isValued || isGlued) break;
      }
    }
  }
  const all = (names: string): string[] => given.flatMap(([name, it]) => (isOneOf(name, names) ? (it ?? []) : []));
  return {
    operands,
    dashes,
    all,
    has: (names) => given.some(([name]) => isOneOf(name, names)),
    get: (names) => all(names).at(-1),
  };
}
