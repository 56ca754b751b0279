// Copilot CLI runs this for each event, with the event's name as its argument. It turns that into a call of the guard or the hooks.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { shellWord } from "../../base/text";
import type { AdapterSetup } from "../adapter";
import { hook, type Payload, probe, refusalOf, standsBack } from "../adapter-calls";
import { FOLDER, SCRIPT } from "./names";

declare const SETUP: AdapterSetup;

const READERS = ["view", "grep", "rg", "glob"];
const WRITERS = ["create", "edit", "str_replace", "str_replace_editor", "apply_patch", "bash"];
/** The model sees its commands as they were run, and may start its own in the same way. */
const OUR_LINE = /^(\. .*aipass.*\/shell'? \|\| exit\n)+/;

/** Calls under the names that the guard knows. */
function callsOf(tool: string, args: Payload): [string, Payload][] {
  if (tool === "bash") return [["Bash", args]];
  if (tool === "powershell") return [["PowerShell", args]];
  if (tool === "apply_patch") return [[tool, { input: Object.values(args).join("\n") }]];
  // A tool ignores the fields that it doesn't have, so those must not change what is judged.
  if (tool === "view" || (tool === "str_replace_editor" && args.command === "view"))
    return [["Read", { file_path: args.path }]];
  if (WRITERS.includes(tool)) return [["Write", { file_path: args.path }]];
  if (!READERS.includes(tool)) return [[tool, args]];
  const folders = [args.paths ?? [], args.path ?? []].flat();
  return (folders.length ? folders : ["."]).map((it) => [tool === "glob" ? "Glob" : "Grep", { ...args, path: it }]);
}

function judge({ toolName, toolArgs, cwd, sessionId }: Payload): Payload {
  const tool = String(toolName);
  const given: unknown = typeof toolArgs === "string" && toolArgs.startsWith("{") ? JSON.parse(toolArgs) : toolArgs;
  const args: Payload = typeof given === "string" ? { input: given } : { ...(given as Payload) };
  const typed = args.command;
  if (tool === "bash") args.command = String(typed).replace(OUR_LINE, "");
  for (const [tool_name, tool_input] of callsOf(tool, args)) {
    const reason =
      SETUP.sandbox && tool === "powershell"
        ? "Use bash, which runs in the sandbox."
        : refusalOf({ tool_name, tool_input, cwd, session_id: sessionId }, READERS.includes(tool));
    if (reason) return { permissionDecision: "deny", permissionDecisionReason: reason };
  }
  const shell = shellWord(path.join(__dirname, "shell"));
  const needsShell = tool === "bash" && (SETUP.sandbox || process.env.AIPASS_AGENT !== SETUP.agent);
  // What was taken off has not been judged, so it must not run.
  const command = needsShell ? `. ${shell} || exit\n${args.command}` : args.command;
  return {
    // A run has no permission but this, so it can change nothing if the hook is skipped or times out.
    permissionDecision: SETUP.run && WRITERS.includes(tool) ? "allow" : undefined,
    modifiedArgs: command === typed ? undefined : { ...args, command },
  };
}

function follow(event: string, given: Payload): Payload {
  // It has no way to start a turn from outside.
  const payload = { ...given, tool_response: given.tool_result, client_pid: process.ppid, can_ring: false };
  // The `shell` file makes this for its commands.
  const temp = path.join(os.tmpdir(), `aipass-copilot-${process.ppid}`);
  const compacted = `${temp}.compacted`;
  if (event === "PreCompact") fs.writeFileSync(compacted, "", { flag: "wx" });
  if (event === "SessionEnd") for (const it of [temp, compacted]) fs.rmSync(it, { recursive: true, force: true });
  if (event === "PreCompact" || (event === "Stop" && given.agent_id)) return {};
  if (event === "ErrorOccurred" && (given.recoverable || given.error_context !== "model_call")) return {};
  const text = hook(event === "ErrorOccurred" ? "StopFailure" : event, payload);
  if (event === "Stop") return text ? { decision: "block", reason: text } : {};
  const mayBrief = /^(PostToolUse|UserPromptSubmit)$/.test(event) && !given.agent_id && fs.existsSync(compacted);
  if (mayBrief) fs.rmSync(compacted);
  const briefing = mayBrief ? hook("SessionStart", { ...payload, source: "compact" }) : undefined;
  return { additionalContext: [briefing, text].filter(Boolean).join("\n\n") || undefined };
}

function main(event: string): void {
  const payload: Payload = JSON.parse(fs.readFileSync(0, "utf8"));
  if (standsBack(String(payload.cwd), path.join(FOLDER, SCRIPT))) return;
  process.stdout.write(JSON.stringify(event === "preToolUse" ? judge(payload) : follow(event, payload)));
}

if (process.argv[2]) main(process.argv[2]);
else probe();
