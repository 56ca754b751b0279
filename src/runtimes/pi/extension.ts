// Runs inside Pi, and turns its events into calls of the guard and the hooks.

import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { shellWord } from "../../base/text";
import type { AdapterSetup } from "../adapter";
import { hook as callHook, commandEnv, type Payload, probe, refusalOf } from "../adapter-calls";
import { type Context, type CustomMessage, FINISH, type Pi } from "./api";

declare const SETUP: AdapterSetup;

const READERS = ["read", "grep", "find", "ls"];
const BRIEFING = "aipass-briefing";
/** Pi sends no event when a compaction fails. */
const COMPACTION_MS = 180_000;

function payloadOf(context: Context, more?: Payload): Payload {
  return { session_id: context.sessionManager.getSessionId(), cwd: context.cwd, ...more };
}

function hook(event: string, context: Context, more?: Payload): string | undefined {
  return callHook(
    event,
    payloadOf(context, more),
    (why) => event === "SessionStart" && context.ui.notify(why, "error"),
  );
}

function notice(content: string): CustomMessage {
  return { customType: "aipass", content, display: true };
}

/** A message, not the system prompt: a turn that the bell starts skips the event that sets that. */
function brief(pi: Pi, context: Context, source: string): void {
  const content = hook("SessionStart", context, { source });
  const last = context.sessionManager
    .getBranch()
    .findLast((it) => it.type === "compaction" || it.customType === BRIEFING);
  if (content && content !== last?.content) pi.sendMessage({ customType: BRIEFING, content, display: false });
}

function followSession(pi: Pi): void {
  let ending: "Stop" | "StopFailure" | undefined;
  let timer: NodeJS.Timeout | undefined;
  let compactingUntil = 0;
  const wakeIfTold = (event: string, context: Context): void => {
    const text = context.isIdle() ? hook(event, context) : undefined;
    if (text) pi.sendMessage(notice(text), { triggerTurn: true });
  };
  const stop = (context: Context): void => {
    const event = ending;
    ending = undefined;
    if (event) wakeIfTold(event, context);
  };

  pi.on("session_start", (_, context) => {
    brief(pi, context, "startup");
    if (!context.hasUI) return;
    // Polled, because the bell's folder is disposable and a watch would end with it. A ring that is let go comes again.
    fs.watchFile(SETUP.bell, { interval: 250, persistent: false }, () => {
      if (Date.now() > compactingUntil) wakeIfTold("FileChanged", context);
    });
  });
  pi.on("session_before_compact", () => {
    compactingUntil = Date.now() + COMPACTION_MS;
  });
  pi.on("session_compact", (_, context) => {
    compactingUntil = 0;
    brief(pi, context, "compact");
  });
  pi.on("before_agent_start", ({ prompt }, context) => {
    const text = hook("UserPromptSubmit", context, { prompt });
    return text ? { message: notice(text) } : undefined;
  });
  // In the result itself, because a queued message is thrown away if the person interrupts.
  pi.on("tool_result", ({ toolName, content }, context) => {
    const text = hook("PostToolUse", context, { tool_name: toolName, tool_response: content });
    return text ? { content: [...content, { type: "text", text: `\n[aipass] ${text}` }] } : undefined;
  });
  pi.on("agent_end", ({ messages }, context) => {
    ending = /^(error|aborted)$/.test(messages.at(-1)?.stopReason ?? "") ? "StopFailure" : "Stop";
    // Pi is not idle until this event is over.
    if (context.hasUI) timer = setTimeout(() => stop(context));
  });
  pi.on("session_shutdown", (_, context) => {
    clearTimeout(timer);
    fs.unwatchFile(SETUP.bell);
    hook("SessionEnd", context);
  });
  if (!SETUP.run) return;
  // `pi -p` exits as soon as its prompt is answered, but it does wait for a command that follows the prompt.
  pi.registerCommand(FINISH, {
    async handler(_, context) {
      do {
        await context.waitForIdle();
        await new Promise((resolve) => setTimeout(resolve));
        stop(context);
      } while (!context.isIdle());
    },
  });
}

/** Pi has no sandbox, so each of its shell lines is wrapped in ours. Its file tools have the guard. */
function confine(pi: Pi, wrapper: string[]): (input: { command?: string }) => void {
  let temp: string | undefined;
  pi.on("session_shutdown", () => temp && fs.rmSync(temp, { recursive: true, force: true }));
  return (input) => {
    temp ??= fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-pi-")));
    input.command = `AIPASS_TEMP=${shellWord(temp)} exec ${[SETUP.node, ...wrapper, input.command ?? ""].map(shellWord).join(" ")}`;
  };
}

function attach(pi: Pi): void {
  if (process.env.AIPASS_PROBE) return void fs.writeSync(2, "aipass is loaded\n");
  // A run's own copy is loaded first, and the installed one then stands back.
  const shared = globalThis as { aipassRun?: boolean };
  if (shared.aipassRun && !SETUP.run) return;
  shared.aipassRun = Boolean(SETUP.run);
  Object.assign(process.env, commandEnv(process.env.PATH));
  const wrap = SETUP.sandbox && confine(pi, SETUP.sandbox);
  pi.on("tool_call", ({ toolName, input }, context) => {
    const reason = refusalOf(
      payloadOf(context, { tool_name: toolName, tool_input: input }),
      READERS.includes(toolName),
    );
    if (reason) return { block: true, reason };
    if (wrap && toolName === "powershell") return { block: true, reason: "Use bash, which runs in the sandbox." };
    return toolName === "bash" ? wrap?.(input as object) : undefined;
  });
  // A Pi that this one starts is a subagent, and would take the notices with it.
  process.env.AIPASS_PI_PID ??= String(process.pid);
  if (process.env.AIPASS_PI_PID === String(process.pid)) followSession(pi);
}

// CommonJS, which Pi loads without compiling it.
module.exports = Object.assign(attach, { probe });
