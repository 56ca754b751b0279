// What a tool call is shown as. Any argument may be a secret that no pattern would know, so none is kept.

import path from "node:path";
import { within } from "../../base/files";
import { oneLine } from "../../base/text";
import { childrenOf, parseScript, type SyntaxNode } from "../../guard/shell/syntax";
import type { ToolCall } from "../../guard/touch";

/** Programs whose first argument is a verb of their own. */
const WITH_VERBS = /^(aipass|git|gh|npm|pnpm|yarn|cargo|go|uv|pip3?|docker|kubectl|dotnet)$/;
/** Another tool's `path` may be that of an address, with a key in it. */
const FILE_TOOLS = /^(read|write|(multi|notebook)?edit|grep|glob|find|ls)$/i;
const LONGEST = 20_000;

function programsIn(node: SyntaxNode): string[] {
  if (node.type !== "Command") return childrenOf(node).flatMap(programsIn);
  const program = path.basename(node.name?.text ?? "");
  if (!/^[A-Za-z][\w.+-]{0,19}$/.test(program) || program === "cd") return [];
  const [first] = node.args;
  const verb = WITH_VERBS.test(program) && first?.type === "Word" && /^[a-z][a-z-]{0,15}$/.test(first.text);
  return [verb ? `${program} ${first.text}` : program];
}

/** The file that it names, or the programs that it runs. */
export function subjectOf({ tool, input, cwd }: ToolCall, agentDir: string): string {
  const [command, file] = [input.command ?? input.cmd, input.file_path ?? input.notebook_path ?? input.path];
  const patched = tool === "apply_patch" && /^\*\*\* \w+ File: (.+)$/m.exec(String(command ?? input.input))?.[1];
  const named = patched || (FILE_TOOLS.test(tool) && file);
  if (typeof named === "string") {
    const target = path.resolve(cwd, named);
    return oneLine(within(agentDir, target) ? path.relative(agentDir, target) : target, 120);
  }
  if (!/^(bash|monitor)$/i.test(tool) || typeof command !== "string" || command.length > LONGEST) return "";
  return oneLine([...new Set(programsIn(parseScript(command)))].join(", "), 120);
}
