// Reads inline code for the paths that it spells out: strings, the variables that hold them, and the usual ways to
// join them. It is one pass over the tokens that knows no control flow; whatever else it meets is unknown.

import path from "node:path";
import type { Call } from "../shell/call";
import { isOneOf } from "../shell/options";
import { assign, spend } from "../shell/state";
import { parentOf, UNKNOWN } from "../touch";
import { ANY, combined, type Invocation, joinPaths, perform, resultOf, text, type Value } from "./library";
import { type Language, type Token, tokensOf } from "./tokens";

export interface Code {
  language: Language;
  code: string;
  argv: string[];
  /** The script's own path, or `-`. */
  file: string;
}

interface Scope extends Code {
  call: Call;
  vars: Map<string, Value>;
  /** The arguments of every call, by the function's name. */
  calls: Map<string, Value[][]>;
  defined: Set<string>;
  /** False in the first pass, which only gathers `calls`. */
  acts: boolean;
}

const CLOSING: Record<string, string> = { "(": ")", "[": "]", "{": "}" };

class Reader {
  private at = 0;

  constructor(
    private readonly tokens: Token[],
    private readonly scope: Scope,
  ) {}

  private peek(ahead = 0): string {
    const token = this.tokens[this.at + ahead];
    return token && token.kind !== "string" ? token.text : "";
  }

  private take(mark: string): boolean {
    return this.peek() === mark && ++this.at > 0;
  }

  /** Reads to the closing bracket. Gives the items between commas, and puts those with a key in `named`. */
  items(closing: string, named = new Map<string, Value>()): Value[] {
    const items: Value[][] = [[]];
    while (this.at < this.tokens.length && !this.take(closing)) {
      const key = this.peek();
      if (this.take(",")) items.push([]);
      // A closing bracket here has no partner.
      else if (isOneOf(key, "\n ) ] }")) this.at++;
      else if (this.take("{")) {
        this.items("}", named);
        items.at(-1)?.push(ANY);
      } else if (this.isKey(closing)) {
        this.at += 2;
        named.set(key, this.expression());
      } else items.at(-1)?.push(this.statement());
    }
    return items.filter((item) => item.length).map(([only = ANY, ...more]) => (more.length ? ANY : only));
  }

  private isKey(closing: string): boolean {
    const [bracket, mark] = this.scope.language === "python" ? [")", "="] : ["}", ":"];
    return closing === bracket && this.peek(1) === mark && /^\w/.test(this.peek());
  }

  private statement(): Value {
    const { vars } = this.scope;
    const [word, next, third] = [this.peek(), this.peek(1), this.peek(2)];
    const isTyped = next === ":" && isOneOf(third, "str string Path") && this.peek(3) === "=";
    if (isTyped || (this.peek(-1) === "for" && next === ",")) {
      // `name: Type = …`, or `for name, others in …`, where only os.walk's first name is a path.
      while (this.at < this.tokens.length && !isOneOf(this.peek(), "= in \n")) this.at++;
      this.at++;
      const value = this.expression();
      vars.set(word, isTyped || !value.isList ? value : ANY);
    } else if (isOneOf(word, "def function") && third === "(") this.parameters(next, 3);
    else if (/^[\w$]/.test(word) && next === "=" && third === "(" && this.isArrow(3)) this.parameters(word, 3);
    else if (/^[\w$]/.test(word) && isOneOf(next, "= in of +=")) {
      const isLoop = isOneOf(this.peek(-1), "for const let var");
      this.at += 2;
      const value = this.expression();
      if (next === "=" || isLoop) vars.set(word, next === "=" ? value : { ...value, isList: false });
      else if (next === "+=") vars.set(word, ANY);
    } else if (isOneOf(word, "my const let var for return with in if")) this.at++;
    else return this.expression();
    return ANY;
  }

  private isArrow(from: number): boolean {
    const end = this.tokens.slice(this.at + from, this.at + from + 20).findIndex(({ text }) => text === ")");
    return this.peek(from + end + 1) === "=>";
  }

  /** A function's parameters stand for all that it is ever called with. */
  private parameters(name: string, skip: number): void {
    const calls = this.scope.calls.get(name) ?? [];
    this.scope.defined.add(name);
    this.at += skip;
    for (let i = 0; this.at < this.tokens.length && !this.take(")"); this.at++) {
      if (this.peek() === ",") i++;
      if (!isOneOf(this.peek(-1), "( ,")) continue;
      const given = calls.slice(0, 50).map((args) => args[i] ?? ANY);
      const texts = given.flatMap((it) => it.texts).slice(0, 50);
      this.scope.vars.set(this.peek(), given.length ? { ...given[0], texts } : ANY);
    }
  }

  expression(): Value {
    let value = this.chain();
    const isPerl = this.scope.language === "perl";
    while (isOneOf(this.peek(), isPerl ? "." : "+ / %")) {
      const operator = this.tokens[this.at++]?.text;
      const fill = (left: string, right: string): string => left.replace(/%[sd]/, () => right);
      const join =
        operator === "/" ? joinPaths : operator === "%" ? fill : (left: string, right: string) => left + right;
      value = { texts: combined([value, this.chain()], join), isPath: operator === "/" };
    }
    return value;
  }

  private string({ text: body, hole }: Token): Value {
    if (!hole) return text(body);
    const piece = (it: string, i: number): Value =>
      i % 2 ? new Reader(tokensOf(it, this.scope.language), this.scope).expression() : text(it);
    return { texts: combined(body.split(hole).map(piece), (left, right) => left + right) };
  }

  private primary(): Value {
    const token = this.tokens[this.at];
    if (!token || isOneOf(this.peek(), ") ] } , \n")) return ANY;
    this.at++;
    spend(this.scope.call.scene, 0.05);
    if (token.kind === "string") return this.string(token);
    if (/^\d+$/.test(token.text)) return text(token.text);
    if (token.kind === "name") return this.scope.vars.get(token.text) ?? ANY;
    const closing = CLOSING[token.text];
    const items = closing ? this.items(closing) : [];
    if (closing === ")" && items.length === 1) return items[0] ?? ANY;
    if (closing === "}" || !items.length) return ANY;
    return { texts: items.flatMap((it) => it.texts).slice(0, 200), isList: true, isPath: items[0]?.isPath };
  }

  /** A value and the calls, properties and indexes after it. */
  private chain(): Value {
    if (this.peek() === "await" || this.peek() === "new") this.at++;
    const isName = this.tokens[this.at]?.kind === "name";
    let [owner, name] = ["", isName ? this.peek() : ""];
    const isOperator = /^[^\w$([{]/.test(this.peek());
    let [self, value] = [ANY, this.primary()];
    if (isOperator) return value;
    const isBare = isOneOf(this.scope.language, "perl ruby") && name !== "";
    for (;;) {
      // A chain may go on at the start of the next line, or after `?.`.
      if (isOneOf(this.peek(), "\n ?") && this.peek(1) === ".") this.at++;
      const next = this.tokens[this.at];
      if (this.peek() === "." && this.scope.language !== "perl" && this.tokens[this.at + 1]?.kind === "name") {
        [owner, name, self] = [name || "?", this.peek(1), value];
        this.at += 2;
        value = this.property(owner, name, self);
      } else if (this.take("[")) value = this.element(name, value, this.items("]")[0]?.texts[0] ?? "");
      else if (this.take("(")) value = this.invoke({ owner, name, self }, ")");
      else if (isBare && name && (next?.kind === "string" || (name === "open" && next?.kind === "name"))) {
        return this.invoke({ owner, name, self }, this.scope.language === "perl" ? ";" : "\n");
      } else return value;
    }
  }

  private property(owner: string, name: string, self: Value): Value {
    if (owner === "env") return this.element(owner, self, name);
    if (name === "argv") return { texts: this.scope.argv, isList: true };
    if (!self.isPath || !isOneOf(name, "parent name")) return ANY;
    return name === "name"
      ? { texts: self.texts.map((it) => path.basename(it)) }
      : { ...self, texts: self.texts.map(parentOf) };
  }

  private element(name: string, list: Value, key: string): Value {
    const { call } = this.scope;
    if (!isOneOf(name, "env environ ENV")) return text((list.isList && list.texts[Number(key)]) || UNKNOWN);
    if (this.take("=")) {
      const { texts } = this.expression();
      if (this.scope.acts) assign(call.shell, key, texts);
    }
    return text(call.env(key) ?? UNKNOWN);
  }

  private invoke(callee: Pick<Invocation, "owner" | "name" | "self">, closing: string): Value {
    const { call, language, calls, vars, acts } = this.scope;
    if (isOneOf(callee.name, "forEach map"))
      vars.set(this.peek(this.peek() === "(" ? 1 : 0), { texts: callee.self.texts });
    const named = new Map<string, Value>();
    const invocation: Invocation = { ...callee, call, language, args: this.items(closing, named), named };
    if (!acts) calls.set(callee.name, [...(calls.get(callee.name) ?? []).slice(0, 50), invocation.args]);
    const result = resultOf(invocation);
    // A function that the code defines is followed in its body, whatever it is called.
    if (!result && acts && (callee.owner || !this.scope.defined.has(callee.name))) perform(invocation);
    return result ?? ANY;
  }
}

export function followCode(call: Call, code: Code): void {
  const tokens = tokensOf(code.code, code.language);
  const file = call.locate(code.file);
  const [calls, defined] = [new Map<string, Value[][]>(), new Set<string>()];
  for (const acts of [false, true]) {
    const vars = new Map<string, Value>([
      ["__file__", text(file)],
      ["__dirname", text(parentOf(file))],
      ["ARGV", { texts: code.argv, isList: true }],
    ]);
    new Reader(tokens, { ...code, call, vars, calls, defined, acts }).items("the end");
  }
}
