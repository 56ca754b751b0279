// Every hook but the guard. It keeps presence, briefs a session at its start, and announces mail.

import fs from "node:fs";
import { type Activity, noteEnd, notePresence } from "../runtimes/presence";
import { PROBE } from "../runtimes/runtime";
import { messageOf } from "../team/errors";
import { readJson } from "../team/files";
import { clientPid } from "../team/process";
import { type Invocation, invocationOf, text } from "./invocation";
import { claimUnannounced, noticeText } from "./notice";

const ACTIVITY: Record<string, Activity> = {
  "SessionStart startup": "idle",
  "SessionStart resume": "idle",
  "SessionStart clear": "idle",
  UserPromptSubmit: "working",
  PostToolBatch: "working",
  PermissionRequest: "waiting",
  "Notification permission_prompt": "waiting",
  // An interrupted turn fires no Stop.
  "Notification idle_prompt": "idle",
  Stop: "idle",
  StopFailure: "idle",
};
const ANNOUNCING = ["UserPromptSubmit", "PostToolBatch"];

function keepPresence({ team, agent, payload }: Invocation, event: string): void {
  const activity = ACTIVITY[event] ?? ACTIVITY[`${event} ${payload.source ?? payload.notification_type}`];
  if (event === "SessionEnd") noteEnd(team.paths, agent.name, clientPid());
  // A subagent in the background works on while its session is idle.
  else if (activity && (!payload.agent_id || activity === "waiting")) {
    const now = { id: text(payload.session_id) ?? "", activity, mode: text(payload.permission_mode) };
    notePresence(team.paths, agent.name, clientPid(), now);
  }
}

async function contextFor(invocation: Invocation, event: string): Promise<string | undefined> {
  const { team, agent, payload } = invocation;
  if (event === "SessionStart") return (await import("./session-start")).startSession(invocation);
  // A subagent would take the notice with it.
  if (!ANNOUNCING.includes(event) || payload.agent_id) return undefined;
  return noticeText(team.paths, claimUnannounced(team.paths, agent.name));
}

async function respond(invocation: Invocation): Promise<void> {
  const { payload, agent } = invocation;
  const event = text(payload.hook_event_name) ?? "";
  if (payload.session_id === PROBE) return void fs.writeSync(1, `${PROBE} ${agent.name}\n`);
  if (
    event === "ConfigChange" &&
    readJson<{ disableAllHooks?: unknown }>(text(payload.file_path) ?? "")?.disableAllHooks
  ) {
    process.exitCode = 2;
    return void fs.writeSync(2, "disableAllHooks would switch off the aipass guard, so this session ignores it.\n");
  }
  keepPresence(invocation, event);
  const additionalContext = await contextFor(invocation, event);
  if (additionalContext)
    fs.writeSync(1, JSON.stringify({ hookSpecificOutput: { hookEventName: event, additionalContext } }));
}

export async function main(args: string[]): Promise<void> {
  try {
    const invocation = invocationOf(args);
    if (invocation) await respond(invocation);
  } catch (error) {
    // Exit 1 shows the user an error and blocks nothing.
    process.exitCode = 1;
    fs.writeSync(2, `The aipass hook failed: ${messageOf(error)} Run \`aipass doctor\`.\n`);
  }
}
