// An agent's Markdown. markdown-it parses it; only elements and attributes named here are made, and never from HTML.
import MarkdownIt from "markdown-it";
import { type ComponentChild, Fragment, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { printable } from "../../base/text";
import { scrolls } from "./parts";

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
// Or every file name, such as main.py, would be a link.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// Or a line such as "[ERROR]: timeout" would define a link, and not be shown.
parser.disable("reference");
// Agents write paths, patterns and markup as they are, and mean each backslash and ampersand.
parser.disable(["escape", "entity"]);
// Anything else, such as `handlers[name](payload)`, stays as it was written.
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);
type Token = ReturnType<typeof parser.parse>[number];

const TAGS = new Set("p h1 h2 h3 h4 h5 h6 ul ol li blockquote strong s table thead tbody tr th td".split(" "));
/** Longer text is shown as it is: a page of a million elements would hang the tab. */
const LONGEST = 200_000;

function link(target: unknown, children: ComponentChild): ComponentChild {
  const url = String(target);
  if (!parser.validateLink(url)) return children;
  return (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** Only double stars around whole words are emphasis: `__init__.py`, `*test*` and `src/**` are names. */
function withLiteralMarks(tokens: Token[]): Token[] {
  const textAt = (i: number): string => (tokens[i]?.type === "text" ? (tokens[i]?.content ?? "") : " ");
  const inner = (i: number): string => (tokens[i]?.type === "text" ? tokens[i]?.content || "a" : "a");
  const opened: number[] = [];
  for (const [end, token] of tokens.entries()) {
    if (token.tag !== "em" && token.tag !== "strong") continue;
    const start = token.nesting === 1 ? void opened.push(end) : opened.pop();
    if (start === undefined) continue;
    const isProse =
      token.markup === "**" &&
      /^[\s(["'“‘—]?$/.test(textAt(start - 1).slice(-1)) &&
      /^[\p{L}\p{N}(["'“‘@$~]/u.test(inner(start + 1)) &&
      /[\p{L}\p{N}.:!?)\]"'”’%]$/u.test(inner(end - 1).slice(-2)) &&
      /^($|[\s)\]"'”’—,;:!?]|\.(\s|$))/.test(textAt(end + 1));
    for (const mark of isProse ? [] : [tokens[start] as Token, token])
      Object.assign(mark, { type: "text", tag: "", nesting: 0, content: mark.markup });
  }
  return tokens;
}

function leaf(token: Token): ComponentChild {
  switch (token.type) {
    case "inline":
      return nodesOf(withLiteralMarks(token.children ?? []));
    case "code_inline":
      return <code>{token.content}</code>;
    case "fence":
    case "code_block":
      // One word after the opening marks only names the language.
      return (
        <pre {...scrolls("Code")}>
          {/^[\w+#-]*$/.test(token.info.trim()) ? token.content : `${token.info}\n${token.content}`}
        </pre>
      );
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      return link(token.attrGet("src"), `[image${token.content && `: ${token.content}`}]`);
    default:
      return token.content;
  }
}

function branch(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.tag === "a") return link(token.attrGet("href"), children);
  if (token.hidden || !TAGS.has(token.tag)) return h(Fragment, null, children);
  if (token.tag === "table")
    return (
      <div class="wide" {...scrolls("Table")}>
        <table>{children}</table>
      </div>
    );
  const align = /left|center|right/.exec(String(token.attrGet("style")))?.[0];
  return h(token.tag, { value: (token.tag === "li" && token.info) || undefined, class: align }, children);
}

function nodesOf(tokens: Token[]): ComponentChild[] {
  const open: { token: Token; siblings: ComponentChild[] }[] = [];
  let nodes: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, siblings: nodes });
      nodes = [];
    } else if (token.nesting === 0) nodes.push(leaf(token));
    else {
      const parent = open.pop();
      parent?.siblings.push(open.length < 50 ? branch(parent.token, nodes) : nodes.flat());
      nodes = parent?.siblings ?? nodes;
    }
  }
  return nodes;
}

/** Markdown drops the cells of a row that its table's heading has no column for. */
function losesCells(tokens: Token[], lines: string[]): boolean {
  const cells = (line = ""): number => line.replace(/^[\s>]*\||\|\s*$/g, "").split(/(?<!\\)\|/).length;
  return tokens.some(
    ({ type, map }) =>
      type === "table_open" && map && lines.slice(...map).some((line) => cells(line) > cells(lines[map[0]])),
  );
}

export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => {
    const source = printable(text);
    const tokens = text.length > LONGEST ? undefined : parser.parse(source, {});
    const isPlain = !tokens || losesCells(tokens, source.split("\n"));
    return <div class="markdown">{isPlain ? <pre {...scrolls("Text")}>{source}</pre> : nodesOf(tokens)}</div>;
  }, [text]);
}
