// `test` and `[[ ]]`. Only comparing known text is sure: a file may come or go before the line runs.

import { isKnown } from "../touch";
import { escaped, matches, plain } from "./glob";
import { LIKELY, locate, type Shell, type Status } from "./state";
import type { TestExpression } from "./syntax";
import { patternOf, textOf } from "./words";

export function not({ ok, sure }: Status): Status {
  return { ok: !ok, sure };
}

function unary(shell: Shell, operator: string, operand: string): Status {
  if (!isKnown(operand)) return { ok: operator !== "-z", sure: false };
  if (operator === "-z" || operator === "-n") return { ok: (operand === "") === (operator === "-z"), sure: true };
  const { kind } = shell.scene.disk.entry(locate(shell, operand));
  return { ok: operator === "-d" ? kind === "dir" : kind !== "none", sure: false };
}

export function compared(text: string, operator: string, pattern: string): Status {
  if (!isKnown(text + pattern) || !/^(==?|!=)$/.test(operator) || text.length * pattern.length > 1e5) return LIKELY;
  return { ok: matches(pattern, text) === (operator !== "!="), sure: true };
}

export function plainTest(shell: Shell, args: string[]): Status {
  const [first = "", second = "", third = ""] = args;
  if (first === "!" && args.length < 5) return not(plainTest(shell, args.slice(1)));
  if (args.length === 2) return unary(shell, first, second);
  return args.length === 3 ? compared(first, second, escaped(third)) : LIKELY;
}

export function bracketTest(shell: Shell, test: TestExpression): Status {
  switch (test.type) {
    case "TestUnary":
      return unary(shell, test.operator, plain(patternOf(test.operand, shell)));
    case "TestBinary":
      return compared(textOf(test.left, shell), test.operator, patternOf(test.right, shell));
    case "TestGroup":
      return bracketTest(shell, test.expression);
    case "TestNot":
      return test.negations.reduce(not, bracketTest(shell, test.operand));
    case "TestLogical": {
      const all = test.operands.map((operand) => bracketTest(shell, operand));
      const ok = test.operator === "&&" ? all.every((it) => it.ok) : all.some((it) => it.ok);
      return { ok, sure: all.every((it) => it.sure) };
    }
  }
}
