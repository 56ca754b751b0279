// Runs inside Pi, and only adapts: Pi's events become payloads for `aipass guard` and `aipass hook`, which decide.
// It loads nothing of the package, so that it still refuses once that is gone.
import type { SpawnSyncReturns } from "node:child_process";
import type { Context, CustomMessage, ExtensionSetup, Pi } from "./api";

declare const SETUP: ExtensionSetup;

const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
const fs = require("node:fs") as typeof import("node:fs");
const path = require("node:path") as typeof import("node:path");

type Payload = Record<string, unknown>;

/** These only read, so they fail open: a broken install can still be looked at. */
const READERS = ["read", "grep", "find", "ls"];
const BRIEFING = "aipass-briefing";
/** Pi sends no event when a compaction fails. */
const COMPACTION_MS = 180_000;

// Synchronous, because Pi doesn't wait for the handlers of a turn's events, and `pi -p` would exit before they end.
function aipass(verb: string, payload: Payload, flags: string[] = []): SpawnSyncReturns<string> {
  // If Pi was started from Claude Code, these would make the hook take it for that session.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("CLAUDE_")));
  const args = [SETUP.bin, verb, "--agent", SETUP.agent, "--team", SETUP.team, ...flags];
  return spawnSync(SETUP.node, args, { env, input: JSON.stringify(payload), encoding: "utf8", timeout: 30_000 });
}

function payloadOf(event: string, context: Context, more?: Payload): Payload {
  return { hook_event_name: event, session_id: context.sessionManager.getSessionId(), cwd: context.cwd, ...more };
}

function refusalOf(payload: Payload): string | undefined {
  const reads = READERS.includes(String(payload.tool_name));
  const { status, stderr } = aipass("guard", payload, reads ? ["--fail-open"] : SETUP.run?.listed ? ["--listed"] : []);
  if (status === 2) return stderr.trim() || SETUP.help;
  return status === 0 || reads ? undefined : SETUP.help;
}

/** What the hook has for the model, if anything. */
function hook(event: string, context: Context, more?: Payload): string | undefined {
  const { status, stdout, stderr } = aipass("hook", payloadOf(event, context, more));
  if (status === 2) return stderr.trim();
  if (status !== 0 && event === "SessionStart")
    context.ui.notify(status === 1 && fs.existsSync(SETUP.bin) ? stderr : SETUP.help, "error");
  if (status !== 0 || !stdout) return undefined;
  const answer: { reason?: string; hookSpecificOutput?: { additionalContext?: string } } = JSON.parse(stdout);
  return answer.reason ?? answer.hookSpecificOutput?.additionalContext;
}

function notice(content: string): CustomMessage {
  return { customType: "aipass", content, display: true };
}

function pinIdentity(): void {
  const others = (process.env.PATH?.split(path.delimiter) ?? []).filter((dir) => dir !== SETUP.commands);
  const PATH = [SETUP.commands, ...others].join(path.delimiter);
  Object.assign(process.env, { AIPASS_AGENT: SETUP.agent, AIPASS_TEAM: SETUP.team, PATH, ...SETUP.author });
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
  pi.registerCommand(SETUP.run.finish, {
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
  const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
  let temp: string | undefined;
  pi.on("session_shutdown", () => temp && fs.rmSync(temp, { recursive: true, force: true }));
  return (input) => {
    temp ??= fs.realpathSync(fs.mkdtempSync(path.join(require("node:os").tmpdir(), "aipass-pi-")));
    input.command = `AIPASS_TEMP=${quoted(temp)} exec ${[SETUP.node, ...wrapper, input.command ?? ""].map(quoted).join(" ")}`;
  };
}

function attach(pi: Pi): void {
  if (process.env.AIPASS_PROBE) return void fs.writeSync(2, "aipass is loaded\n");
  // A run's own copy is loaded first, and the installed one then stands back.
  const shared = globalThis as { aipassRun?: boolean };
  if (shared.aipassRun && !SETUP.run) return;
  shared.aipassRun = Boolean(SETUP.run);
  pinIdentity();
  const wrap = SETUP.sandbox && confine(pi, SETUP.sandbox);
  pi.on("tool_call", ({ toolName, input }, context) => {
    const reason = refusalOf(payloadOf("PreToolUse", context, { tool_name: toolName, tool_input: input }));
    if (reason) return { block: true, reason };
    if (wrap && toolName === "powershell") return { block: true, reason: "Use bash, which runs in the sandbox." };
    return toolName === "bash" ? wrap?.(input as object) : undefined;
  });
  // A Pi that this one starts is a subagent, and would take the notices with it.
  process.env.AIPASS_PI_PID ??= String(process.pid);
  if (process.env.AIPASS_PI_PID === String(process.pid)) followSession(pi);
}

/** For `aipass doctor`: answers a payload on stdin as a hook would. */
function probe(): void {
  const payload: Payload = JSON.parse(fs.readFileSync(0, "utf8"));
  if (payload.hook_event_name !== "PreToolUse") return void fs.writeSync(1, aipass("hook", payload).stdout ?? "");
  const refusal = refusalOf(payload);
  fs.writeSync(2, refusal ?? "");
  process.exitCode = refusal ? 2 : 0;
}

// CommonJS, which Pi loads without compiling it.
module.exports = Object.assign(attach, { probe });
