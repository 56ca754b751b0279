// Clients log lines of JSON. This picks out what the model said and did; other lines stay as they are.

const RESULT_LINES = 8;
const JSON_START = 300;

interface Block {
  type?: string;
  text?: unknown;
  name?: string;
  /** Codex's name for an MCP tool. */
  tool?: string;
  input?: Record<string, unknown>;
  arguments?: Record<string, unknown>;
  content?: unknown;
  command?: string;
  aggregated_output?: string;
  exit_code?: number;
  changes?: { path: string }[];
  message?: string;
}

interface Line {
  type?: string;
  subtype?: string;
  message?: { role?: string; content?: unknown; errorMessage?: string };
  item?: Block;
  is_error?: boolean;
  result?: string;
  error?: { message?: string };
  /** OpenCode's. */
  part?: { text?: string; tool?: string; state?: { input?: Block["input"]; output?: string; error?: string } };
  /** Copilot CLI's. */
  data?: {
    content?: string;
    message?: string;
    toolName?: string;
    arguments?: Block["input"];
    result?: { content?: string };
    error?: { message?: string };
  };
}

const start = (json: string): string => (json.length > JSON_START ? `${json.slice(0, JSON_START)}…` : json);
const asError = (text: unknown): string => `Error: ${text}`;

function asResult(text: string): string {
  const lines = text.trimEnd().split("\n");
  const rest = lines.length > RESULT_LINES ? [`… ${lines.length - RESULT_LINES} more lines`] : [];
  return [...lines.slice(0, RESULT_LINES), ...rest].map((line) => line && `    ${line}`).join("\n");
}

function contentText(content: unknown): string {
  return Array.isArray(content) ? content.map(blockText).filter(Boolean).join("\n") : String(content ?? "");
}

function blockText(block: Block): string {
  const { type = "", text, name = block.tool, input = block.arguments, exit_code } = block;
  if (input) return `› ${name} ${input.command ?? input.file_path ?? input.path ?? start(JSON.stringify(input))}`;
  if (block.command) return asResult(`${exit_code ? `Exit code ${exit_code}\n` : ""}${block.aggregated_output ?? ""}`);
  if (block.changes) return `› Edit ${block.changes.map(({ path }) => path).join(", ")}`;
  if (type === "tool_result") return asResult(contentText(block.content));
  if (type === "error") return asError(block.message);
  if (typeof text === "string") return text;
  return /think|reason/.test(type) ? "" : start(JSON.stringify(block));
}

function eventText({ type, subtype, message, item, is_error, result, error, part, data }: Line): string {
  switch (type) {
    case "assistant":
    case "user":
    case "message_end": {
      const text = contentText(message?.content);
      if (message?.errorMessage) return `${text}\n${asError(message.errorMessage)}`.trimStart();
      return message?.role === "toolResult" ? asResult(text) : text;
    }
    // A command that hangs never completes.
    case "item.started":
      return item?.command ? `› ${item.command}` : "";
    case "item.completed":
      return item ? blockText(item) : "";
    case "result":
      return is_error ? asError(result || subtype) : "";
    case "error":
      return asError(message ?? error?.message);
    case "text":
      return part?.text ?? "";
    case "tool_use":
      return `${blockText({ name: part?.tool, input: part?.state?.input })}\n${asResult(part?.state?.output ?? part?.state?.error ?? "")}`;
    case "assistant.message":
      return data?.content ?? "";
    case "tool.execution_start":
      return blockText({ name: data?.toolName, input: data?.arguments });
    case "tool.execution_complete":
      return asResult(data?.result?.content ?? data?.error?.message ?? "");
    case "session.error":
      return asError(data?.message);
    case "turn.failed":
      return asError(error?.message);
    default:
      return "";
  }
}

function lineText(line: string): string {
  if (!line.startsWith('{"')) return line;
  try {
    const event = JSON.parse(line) as Line;
    return event.type ? eventText(event) : line;
  } catch {
    // The log cuts a very long line short.
    return start(line);
  }
}

export function readable(log: string): string {
  return log.split("\n").map(lineText).filter(Boolean).join("\n");
}
