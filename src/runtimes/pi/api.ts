// The part of Pi's extension interface that we use.

export interface Context {
  cwd: string;
  /** False under `pi -p`. */
  hasUI: boolean;
  sessionManager: {
    getSessionId(): string;
    getBranch(): { type: string; customType?: string; content?: unknown }[];
  };
  ui: { notify(text: string, level: "error"): void };
  isIdle(): boolean;
}

export interface CustomMessage {
  customType: string;
  content: string;
  display: boolean;
}

interface Events {
  session_start: object;
  session_before_compact: object;
  session_compact: object;
  session_shutdown: object;
  before_agent_start: { prompt: string };
  agent_end: { messages: { stopReason?: string }[] };
  tool_call: { toolName: string; input: unknown };
  tool_result: { toolName: string; content: unknown[] };
}

export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void;
  sendMessage(message: CustomMessage, options?: { triggerTurn: boolean }): void;
  registerCommand(
    name: string,
    command: { handler(args: string, context: Context & { waitForIdle(): Promise<void> }): Promise<void> },
  ): void;
}

/** The command that follows a run's prompt. */
export const FINISH = "aipass-finish";
