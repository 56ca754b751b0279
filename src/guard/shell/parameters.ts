// `${name…}` in its many forms.

import { isKnown, UNKNOWN } from "../touch";
import { isGlob, matches, plain } from "./glob";
import { assign, type Shell, spend, variable } from "./state";
import type { ParameterExpansionPart, Word } from "./syntax";

/** Expands an operand to a pattern. */
type Expand = (word: Word) => string;

function removed(value: string, operator: string, pattern: string): string {
  const fromStart = operator.startsWith("#");
  const cuts = Array.from({ length: value.length + 1 }, (_, i) => i);
  if (fromStart === (operator.length === 2)) cuts.reverse();
  const cut = cuts.find((i) => matches(pattern, fromStart ? value.slice(0, i) : value.slice(i)));
  if (cut === undefined) return value;
  return fromStart ? value.slice(cut) : value.slice(0, cut);
}

function replaced(value: string, operator: string, pattern: string, text: string): string {
  if (isGlob(pattern)) return UNKNOWN;
  const old = plain(pattern);
  if (operator === "/#") return value.startsWith(old) ? text + value.slice(old.length) : value;
  if (operator === "/%") return value.endsWith(old) ? value.slice(0, value.length - old.length) + text : value;
  return operator === "//" ? value.replaceAll(old, () => text) : value.replace(old, () => text);
}

function selected(shell: Shell, part: ParameterExpansionPart, index: string): string[] | undefined {
  const stored = variable(shell, part.parameter);
  // An associative array's elements are kept as they were written: `[key]=value`.
  const keyed = stored?.findLast((it) => it.startsWith(`[${index}]=`));
  const values = (keyed ? [keyed] : stored)?.map((it) => (part.index ? it.replace(/^\[[^\]]*\]=/, "") : it));
  if (part.prefix === "!") return part.index ? undefined : variable(shell, values?.[0] ?? UNKNOWN);
  if (/^[@*]$/.test(index) || /^[@*]$/.test(part.parameter)) return values;
  // With an index that isn't known, it is one of them; the last is as likely as any.
  const value = values?.at(!keyed && /^-?\d+$/.test(index) ? Number(index) : -1);
  return value === undefined ? values && [] : [value];
}

/** One value; or, for `${list[@]}`, each of them. */
export function parameterValues(shell: Shell, part: ParameterExpansionPart, expand: Expand): string[] {
  const { operation } = part;
  const known = selected(shell, part, part.index ? plain(expand(part.index)) : "0");
  const values = known ?? [UNKNOWN];
  if (part.prefix === "#") return [UNKNOWN];
  if (!operation) return values;
  if (operation.type === "Default") {
    const operand = plain(expand(operation.operand));
    const isSet = known?.some((value) => value || !operation.operator.startsWith(":"));
    if (operation.operator.endsWith("+")) return isSet ? [operand] : [];
    if (isSet || operation.operator.endsWith("?")) return values;
    if (operation.operator.endsWith("=")) assign(shell, part.parameter, [operand]);
    return [operand];
  }
  const each = (pattern: string, change: (value: string) => string): string[] =>
    values.map((value) => {
      if (value.length > 1000 || pattern.length > 200 || !isKnown(pattern)) return UNKNOWN;
      spend(shell.scene, (value.length * pattern.length) / 500);
      return change(value);
    });
  switch (operation.type) {
    case "Remove": {
      const pattern = expand(operation.operand);
      return each(pattern, (value) => removed(value, operation.operator, pattern));
    }
    case "Replace": {
      const [pattern, text] = [expand(operation.pattern), plain(expand(operation.replacement))];
      return each(pattern + text, (value) => replaced(value, operation.operator, pattern, text));
    }
    case "CaseModification":
      if (operation.operator.length < 2) return [UNKNOWN];
      return values.map((value) => (operation.operator === "^^" ? value.toUpperCase() : value.toLowerCase()));
    case "Slice": {
      const [from, length] = [Number(expand(operation.offset)), operation.length && Number(expand(operation.length))];
      if (Number.isNaN(from + (length ?? 0)) || !values.every(isKnown)) return [UNKNOWN];
      if (part.parameter === "@") return shell.args.slice(from).slice(0, length);
      return part.index ? values.slice(from).slice(0, length) : values.map((it) => it.slice(from).slice(0, length));
    }
    default:
      return [UNKNOWN];
  }
}
