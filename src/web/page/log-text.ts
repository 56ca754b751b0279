// Claude Code, Codex and Pi log lines of JSON. This picks out what the model said and did; other lines stay as they are.

const RESULT_LINES = 8;

interface Block {
  type?: string;
  text?: unknown;
  name?: string;
  input?: Record<string, unknown>;
  arguments?: Record<string, unknown>;
  content?: unknown;
  command?: string;
  aggregated_output?: string;
  changes?: { path: string }[];
}

interface Line {
  type?: string;
  message?: { role?: string; content?: unknown };
  item?: Block;
  is_error?: boolean;
  error?: unknown;
}

function asResult(text: string): string {
  const lines = text.trimEnd().split("\n");
  const rest = lines.length > RESULT_LINES ? [`… ${lines.length - RESULT_LINES} more lines`] : [];
  return [...lines.slice(0, RESULT_LINES), ...rest].map((line) => line && `    ${line}`).join("\n");
}

function contentText(content: unknown): string {
  return Array.isArray(content) ? content.map(blockText).filter(Boolean).join("\n") : String(content ?? "");
}

function blockText(block: Block): string {
  const input = block.input ?? block.arguments;
  if (input)
    return `› ${block.name} ${input.command ?? input.file_path ?? input.path ?? JSON.stringify(input).slice(0, 300)}`;
  if (block.command) return `› ${block.command}\n${asResult(block.aggregated_output ?? "")}`.trimEnd();
  if (block.changes) return `› Edit ${block.changes.map(({ path }) => path).join(", ")}`;
  if (block.type === "tool_result") return asResult(contentText(block.content));
  return typeof block.text === "string"
    ? block.text
    : block.type && !/think|reason/.test(block.type)
      ? JSON.stringify(block)
      : "";
}

function lineText(line: string): string | undefined {
  try {
    const { type, message, item, is_error, error } = JSON.parse(line) as Line;
    if (type === "item.completed" && item) return blockText(item) || undefined;
    if ((type === "assistant" || type === "user" || type === "message_end") && message?.content) {
      const text = contentText(message.content);
      return (message.role === "toolResult" ? asResult(text) : text) || undefined;
    }
    return !type || is_error || error || type === "error" ? line : undefined;
  } catch {
    return line;
  }
}

export function readable(log: string): string {
  const lines = log.split("\n").flatMap((line) => lineText(line) ?? []);
  return lines.join("\n").trim() || log;
}
