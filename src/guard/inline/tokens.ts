// Splits inline code into tokens, well enough that nothing in a string or a comment passes for a call.

export type Language = "python" | "js" | "perl" | "ruby";

export interface Token {
  kind: "name" | "string" | "mark";
  text: string;
  /** In a string, what an interpolation looks like. Its first group is the expression. */
  hole?: RegExp;
}

function holeIn(language: Language, prefix: string, quote: string): RegExp | undefined {
  if (language === "python") return /f/i.test(prefix) ? /\{([^{}]*)\}/ : undefined;
  if (language === "js") return quote === "`" ? /\$\{([^{}]*)\}/ : undefined;
  if (quote === "'") return undefined;
  return language === "ruby" ? /#\{([^{}]*)\}/ : /(\$\w+(?:\{\w+\})?)/;
}

export function tokensOf(code: string, language: Language): Token[] {
  const comment = language === "js" ? String.raw`\/\/.*|\/\*[^]*?(?:\*\/|$)` : "#.*";
  // A slash where a value should start opens a regular expression, which may hold a lone quote.
  const pattern = String.raw`(?<=[(,=~] ?)\/(?:\\.|[^\\/\n]){1,200}\/`;
  const text = String.raw`([rbfRBF]{0,2})("""|'''|["'\x60])((?:\\[^]|(?!\2)[^\\])*)(?:\2|$)`;
  const token = new RegExp(String.raw`${comment}|${pattern}|${text}|([\w$]+)|(=>|[=!<>+]=+|::|[^ \t\r])`, "g");
  return [...code.matchAll(token)].flatMap(([all, prefix = "", quote, body = "", name, mark]): Token[] => {
    if (quote) {
      const value = body.replace(/\\([\\"'`n])/g, (_, char: string) => (char === "n" ? "\n" : char));
      return [{ kind: "string", text: value, hole: holeIn(language, prefix, quote) }];
    }
    if (/^\/[^/*].*\/$/.test(all)) return [{ kind: "name", text: "RegExp" }];
    return name ? [{ kind: "name", text: name }] : mark ? [{ kind: "mark", text: mark }] : [];
  });
}
