// Expands words as the shell does. On the way a word is a pattern, with whatever was quoted escaped.

import { homeFolder } from "../../sandbox/policy";
import { UNKNOWN } from "../touch";
import { braces, escaped, glob, plain } from "./glob";
import { parameterValues } from "./parameters";
import { type Io, joined, type Shell, spend, unknownText, variable } from "./state";
import { childrenOf, type HereDoc, type SyntaxNode, type Word, type WordPart } from "./syntax";

/** Where an expansion splits a word into fields. */
const SPLIT = "\x01";
/** Keeps a field that is only `""`. */
const KEEP = "\x02";

/** `bare` is unquoted, but in a place where nothing is split, such as an assignment. */
type Context = "word" | "quoted" | "bare";

function captured(script: SyntaxNode | undefined, shell: Shell): Io["stdin"] {
  const io: Io = { stdin: unknownText, stdout: [] };
  if (script) shell.scene.run(script, { ...shell }, io);
  return joined(shell.scene, io.stdout);
}

/** Runs the substitutions inside something whose own value doesn't matter, such as arithmetic. */
export function substitutions(node: SyntaxNode, shell: Shell): void {
  // Arithmetic is not worked out, and may change any variable that it names.
  if (node.type === "ArithmeticWord") shell.scene.doubted.add(node.value);
  if (node.type === "Script") captured(node, shell);
  else for (const child of childrenOf(node)) substitutions(child, shell);
}

function expanded(shell: Shell, values: string[], context: Context, separate = false): string {
  if (context === "quoted") return values.map(escaped).join(separate ? KEEP + SPLIT : " ");
  // Wildcards in an unquoted value are live; braces and `~` are not.
  const live = escaped(values.join(" ")).replace(/\\(.)/gs, (all, char: string) =>
    "*?[]".includes(char) ? char : all,
  );
  if (context === "bare") return live;
  const separators = variable(shell, "IFS")?.[0] ?? " \t\n";
  return live.replace(/\\?(.)/gs, (all, char: string) => (separators.includes(char) ? SPLIT : all));
}

function partPattern(part: WordPart, shell: Shell, context: Context): string {
  switch (part.type) {
    case "Literal":
      return context === "quoted" ? escaped(part.value) : part.text.replaceAll("\\\n", "");
    case "SingleQuoted":
    case "AnsiCQuoted":
      return KEEP + escaped(part.value);
    case "DoubleQuoted":
    case "LocaleString": {
      const inner = partsPattern(part.parts, shell, "quoted");
      return /^"\$(@|\{.*@.*\})"$/.test(part.text) ? inner : KEEP + inner;
    }
    case "SimpleExpansion": {
      const values = variable(shell, part.text.slice(1)) ?? [UNKNOWN];
      return expanded(shell, /[@*]/.test(part.text) ? values : values.slice(0, 1), context, part.text === "$@");
    }
    case "ParameterExpansion": {
      const values = parameterValues(shell, part, (word) => patternOf(word, shell));
      return expanded(shell, values, context, part.parameter === "@" || part.index?.text === "@");
    }
    case "CommandExpansion":
      return expanded(shell, [captured(part.script, shell)().replace(/(?<!\n)\n+$/, "")], context);
    case "ProcessSubstitution": {
      const file = `/dev/fd/${100 + Math.ceil(shell.scene.work)}`;
      shell.scene.disk.put(file, { kind: "file", text: captured(part.script, shell) });
      return file;
    }
    case "ArithmeticExpansion":
      substitutions(part, shell);
      return UNKNOWN;
    case "BraceExpansion":
      return part.parts ? `{${partsPattern(part.parts, shell, context)}}` : part.text;
    default:
      substitutions(part, shell);
      return part.text;
  }
}

function partsPattern(parts: readonly WordPart[], shell: Shell, context: Context): string {
  const pattern = parts.map((part) => partPattern(part, shell, context)).join("");
  spend(shell.scene, pattern.length / 500);
  return pattern;
}

function wordPattern(word: Word, shell: Shell, context: Context): string {
  return word.parts ? partsPattern(word.parts, shell, context) : word.text.replaceAll("\\\n", "");
}

/** Also after `name=`, as in `dd of=~/x`. */
function tilde(pattern: string, shell: Shell): string {
  return pattern.replace(/^(\w+=)?~([\w+-]*)(?=\/|$)/, (_, name: string | undefined, user: string) => {
    const value = variable(shell, { "": "HOME", "+": "PWD", "-": "OLDPWD" }[user] ?? UNKNOWN)?.[0];
    const home = user ? `/home/${user}` : homeFolder(shell.scene.setting.env);
    return (name ?? "") + escaped(value ?? (user === "-" ? UNKNOWN : home));
  });
}

function unmarked(pattern: string): string {
  return pattern.replaceAll(KEEP, "").replaceAll(SPLIT, " ");
}

/** A word as one pattern, as `case` takes it. */
export function patternOf(word: Word, shell: Shell): string {
  return unmarked(tilde(wordPattern(word, shell, "bare"), shell));
}

/** A word as one string, as an assignment takes it. */
export function textOf(word: Word, shell: Shell): string {
  return plain(patternOf(word, shell));
}

/** A word as a command's arguments. */
export function fieldsOf(word: Word, shell: Shell): string[] {
  const pattern = wordPattern(word, shell, "word");
  return (word.parts?.some(({ type }) => type === "BraceExpansion") ? braces(shell, pattern) : [pattern])
    .flatMap((it) => it.split(SPLIT))
    .filter(Boolean)
    .flatMap((field) => glob(shell, unmarked(tilde(field, shell))));
}

export function hereText({ body, delimiter, operator }: HereDoc, shell: Shell): string {
  const literal = delimiter?.quoted ? body.text : body.text.replace(/\\([$`\\])/g, "$1");
  const text = body.parts ? plain(unmarked(partsPattern(body.parts, shell, "quoted"))) : literal;
  return operator === "<<-" ? text.replace(/^\t+/gm, "") : text;
}
