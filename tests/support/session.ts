// Fires the hooks that are installed in an agent's directory, as Claude Code would.
import path from "node:path";
import { run } from "./team";

export const settingsOf = (t, agent) => JSON.parse(t.read(path.join(t.dirOf(agent), ".claude/settings.local.json")));

export async function fire(t, agent, event, payload = {}, env = {}) {
  const dir = t.dirOf(agent);
  const input = JSON.stringify({ session_id: "s1", cwd: dir, hook_event_name: event, ...payload });
  const commands = (settingsOf(t, agent).hooks[event] ?? [])
    .filter(({ matcher }) => !matcher || new RegExp(matcher).test(payload.tool_name))
    .flatMap(({ hooks }) => hooks.map(({ command }) => command));
  if (commands.length !== 1) throw new Error(`${commands.length} hooks for ${event}`);
  const hookEnv = { ...t.env, CLAUDE_PROJECT_DIR: dir, CLAUDE_PID: String(process.pid), ...env };
  const result = await run("sh", ["-c", commands[0]], { cwd: dir, env: hookEnv, input });
  return {
    ...result,
    context: result.stdout ? JSON.parse(result.stdout).hookSpecificOutput?.additionalContext : undefined,
  };
}

export const write = (t, agent, file) =>
  fire(t, agent, "PreToolUse", { tool_name: "Write", tool_input: { file_path: t.at(file), content: "SECRET" } });
