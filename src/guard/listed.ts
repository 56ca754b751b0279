// The trust `listed`, for a runtime that can't enforce it. The guard refuses what it knows to be wrong; this passes
// only what it knows to be right: listed commands with plain words, joined by `;`, `&&`, `||` and `|`.

import { oneLine } from "../base/text";
import { OPERATOR } from "../team/names";
import type { Agent } from "../team/team";
import type { Refusal } from "./judge";
import { type Command, childrenOf, type HereDoc, parseScript, type SyntaxNode } from "./shell/syntax";
import type { ToolCall } from "./touch";
import { isOperatorCommand } from "./verbs";

/** No assignment, loop or expansion: each can change what a listed name runs, or hide where a line writes. */
const PLAIN: SyntaxNode["type"][] = [
  "Script",
  "Statement",
  "AndOr",
  "Pipeline",
  "Command",
  "Word",
  "Literal",
  "Glob",
  "SingleQuoted",
  "DoubleQuoted",
  "Redirect",
  "FileDescriptor",
  "HereString",
];

/** Words are compared as they were typed, so that quoting can't make one stand for another. */
function isListed({ name, args }: Command, commands: string[]): boolean {
  const words = [name?.text, ...args.map(({ text }) => text)];
  const values = args.map((arg) => (arg.type === "Word" ? arg.value : arg.text));
  if (words[0] === "aipass") return !isOperatorCommand(values);
  if (words[0] === "drone" && words[1] === "@ai_mail") return !isOperatorCommand(values.slice(1));
  return commands.some((command) => {
    const wanted = command.trim().split(/\s+/);
    return wanted.every((word, i) => word === words[i]);
  });
}

function isPlainText({ delimiter, body }: HereDoc): boolean {
  return /^(['"]?)\w+\1$/.test(delimiter?.text ?? "") && (delimiter?.quoted === true || !/[$`\\]/.test(body.text));
}

/** The first thing in it that may not run. It goes into the audit, so it is never the line's text. */
function objection(node: SyntaxNode, commands: string[]): string | undefined {
  if (node.type === "HereDoc") return isPlainText(node) ? undefined : "a here-document that isn't <<'EOF'";
  if (!PLAIN.includes(node.type)) return "a variable, substitution or compound command";
  // The shell joins the lines first, which can turn `$` and `(` into a substitution.
  if (node.type === "Word" && node.text.includes("$\\\n")) return "a line break after $";
  if (node.type === "Redirect" && /^\/dev\/(tcp|udp)\//.test(node.target?.value ?? "")) return "a network connection";
  for (const child of childrenOf(node)) {
    const found = objection(child, commands);
    if (found) return found;
  }
  if (node.type !== "Command" || isListed(node, commands)) return undefined;
  return /^[\w./-]{1,40}$/.test(node.name?.text ?? "") ? `this use of ${node.name?.text}` : "this command";
}

export function unlisted({ commands }: Agent, { tool, input }: ToolCall): Refusal | undefined {
  const target = tool.toLowerCase() === "bash" ? objection(parseScript(String(input.command)), commands) : undefined;
  if (!target) return undefined;
  const text = [
    `Refused: ${target} is not allowed in this unattended run. It may use only these commands, with plain arguments: ${oneLine(["aipass", ...commands].join(", "), 600)}.`,
    "Read and edit with your file tools. Put text that holds $ or ` in single quotes.",
    `For another command: aipass email @${OPERATOR} "SUBJECT" "what you need, and why"`,
  ].join("\n");
  return { text, why: "unlisted", owner: OPERATOR, target };
}
