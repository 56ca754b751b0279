// The part of OpenCode's plugin interface that we use.

export const PLUGIN = ".opencode/plugins/aipass.js";
/** The OpenCode agent that a run's plugin makes. If the plugin doesn't load, the run can't start. */
export const RUN_AGENT = "aipass";

export interface Totals {
  cost: number;
  tokens: { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
}

interface OfSession {
  sessionID: string;
}

export interface Text {
  type: string;
  text?: string;
}

interface Call extends OfSession {
  id: string;
  tool: string;
  input: Record<string, unknown>;
}

interface Hooks<Events> {
  hook<Name extends keyof Events>(name: Name, handler: (event: Events[Name]) => unknown): Promise<unknown>;
}

export interface OpenCode {
  location: { directory: string };
  agent: {
    transform(edit: (agents: { update(id: string, change: (agent: { mode: string }) => void): void }) => void): unknown;
  };
  event: { subscribe(): AsyncIterable<{ type: string; data?: OfSession & Totals & { id?: string } }> };
  shell: Hooks<{ "create.before": { shell: string; env: Record<string, string | undefined> } }>;
  tool: Hooks<{ "execute.before": Call; "execute.after": Call & { result?: { content?: string | Text[] } } }>;
  session: Hooks<{
    prompt: OfSession & { prompt: { text: string } };
    context: OfSession & { system: Text[]; model: { id: string }; tools: Record<string, unknown> };
    "experimental.idle": OfSession;
  }> & {
    get(session: OfSession): Promise<Totals & { parentID?: string }>;
    /** Adds a message, and starts a turn if none is under way. */
    synthetic(message: OfSession & { text: string }): Promise<unknown>;
  };
}
