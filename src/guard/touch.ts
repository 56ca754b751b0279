/** Something that a tool call does to the file system. */
export interface Touch {
  access: "read" | "write";
  /** Absolute, with links resolved as the call would resolve them. */
  path: string;
  /** Also all that lies below it, as when a folder is removed, moved or copied. */
  deep?: boolean;
}

export interface ToolCall {
  tool: string;
  input: Record<string, unknown>;
  cwd: string;
}
