// The only file that knows which parser is used.
import type { ParsedScript, SyntaxNode } from "unbash";
import { refuse } from "../../base/errors";

export type {
  AndOr,
  Assignment,
  Case,
  Command,
  HereDoc,
  If,
  ParameterExpansionPart,
  Pipeline,
  Redirection,
  SyntaxNode,
  TestExpression,
  While,
  Word,
  WordPart,
} from "unbash";

/** Loaded on first use, so that a file tool's call doesn't pay for it. */
function unbash(): typeof import("unbash") {
  return require("unbash") as typeof import("unbash");
}

export function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  unbash().forEachChild(node, (child) => children.push(child));
  return children;
}

/** The parser never throws: it reports errors on each nested script, and on that one only. */
function check(node: SyntaxNode): void {
  const error = node.type === "Script" ? node.errors?.[0] : undefined;
  if (error) refuse(`the shell line doesn't parse (${error.message})`);
  unbash().forEachChild(node, check);
}

export function parseScript(source: string): ParsedScript {
  const script = unbash().parse(source);
  check(script);
  return script;
}

/** zsh's own forms, as bash would write them. A qualifier that runs code is left, and so fails to parse. */
const ZSH_OPERATORS: [RegExp, string][] = [
  [/(>>?&?)!|(>>|&>|>&)\|/g, "$1$2 "],
  [/&[!|](?=\s|$)/g, "&"],
  [/(?<=\s)=\(/g, "<("],
];
const ZSH_QUALIFIER = /(?<=[\w\]/])\((?:#q)?(?![^)]*(?:\+[a-z_]|e\W))[\w.,/@^*=%:[\]+-]+\)(?=[\s;|&)]|$)/gi;

function parses(source: string): boolean {
  try {
    parseScript(source);
    return true;
  } catch {
    return false;
  }
}

/** The line as bash and as zsh would read it. */
export function readingsOf(line: string): string[] {
  if (!/[>&][!|]|\S\(/.test(line)) return [line];
  const zsh = ZSH_OPERATORS.reduce((text, [form, plain]) => text.replace(form, plain), line);
  if (parses(line)) return zsh !== line && parses(zsh) ? [line, zsh] : [line];
  const plain = zsh.replace(ZSH_QUALIFIER, "");
  return [parses(plain) ? plain : line];
}
