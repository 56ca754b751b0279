// Every hook but the guard. It keeps presence, briefs a session at its start, announces mail, and answers the bell.

import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../base/errors";
import { readJson } from "../base/files";
import { clientPid } from "../base/process";
import { lines } from "../base/text";
import { isTree, type Tree } from "../base/tree";
import { leave } from "../client/outbox";
import { claudeHome } from "../runtimes/claude/home";
import { PROBE } from "../runtimes/hook-line";
import { isConfined, MAY_BE_STOPPED } from "../sandbox/policy";
import { bellDir, readBell } from "../team/bell";
import { PACKAGE_DIR } from "../team/install";
import { type Activity, noteEnd, notePresence } from "../team/presence";
import { backUpQueued } from "../team/queued";
import { type Invocation, invocationOf, text } from "./invocation";
import { noticeText, takeUnannounced, unannounce, wasAnnounced } from "./notice";

interface Response {
  /** For the model. */
  context?: string;
  /** For the model too, and it must take another turn. */
  prolong?: string;
  /** Exit 2 with this: it wakes an idle session, or refuses a change. */
  interrupt?: string;
  watch?: boolean;
  activity?: Activity;
}

/** Under `claude -p` a ring is swallowed, and its notice would be lost. */
const canBeRung = (): boolean => process.env.CLAUDE_CODE_SESSION_ATTENDED !== "0" && !process.env.AIPASS_RUN;

/** A subagent gets none: it would take the notice with it. */
function news({ team, agent, payload }: Invocation): string | undefined {
  return payload.agent_id ? undefined : noticeText(team.paths, takeUnannounced(team.paths, agent.name));
}

/** Plain mail comes along with a wake, but never makes one. */
function newsIfRung(invocation: Invocation): string | undefined {
  const { team, agent } = invocation;
  const rung = readBell(team.paths, agent.name).ring.some((id) => !wasAnnounced(team.paths, agent.name, id));
  return rung ? news(invocation) : undefined;
}

/** An adapter that is a process of its own names its client. */
const pidOf = (payload: Tree): number => Number(payload.client_pid) || clientPid();

function present({ team, agent, payload }: Invocation, activity: Activity): void {
  // A subagent in the background works on while its session is idle.
  if (payload.agent_id && activity !== "waiting") return;
  // An idle session that can't be rung counts as closed, so that a dispatch starts a run.
  if (activity === "idle" && payload.can_ring === false) {
    noteEnd(team.paths, agent.name, pidOf(payload));
    return;
  }
  const byPerson =
    payload.hook_event_name === "UserPromptSubmit" &&
    !/^(<task-notification>|\[aipass\])/.test(text(payload.prompt) ?? "");
  notePresence(team.paths, agent.name, pidOf(payload), {
    id: text(payload.session_id) ?? "",
    activity,
    mode: text(payload.permission_mode),
    run: process.env.AIPASS_RUN,
    statusFile:
      agent.runtime === "claude" ? path.join(claudeHome(process.env), "sessions", `${clientPid()}.json`) : undefined,
    prompted: byPerson ? new Date().toISOString() : undefined,
  });
}

/** The pending wakes that this session has been told of. */
function toldOf({ team, agent }: Invocation): string[] {
  return readBell(team.paths, agent.name).pending.filter((id) => wasAnnounced(team.paths, agent.name, id));
}

/** A run's failure is the runner's to report. */
function stopFailure(invocation: Invocation): Response {
  const { team, agent } = invocation;
  const messages = process.env.AIPASS_RUN ? [] : toldOf(invocation);
  if (messages.length) leave({ team, name: agent.name }, "unheard", { messages });
  for (const id of messages) unannounce(team.paths, agent.name, id);
  return { activity: "idle" };
}

function stop(invocation: Invocation): Response {
  const { team, agent } = invocation;
  const prolong = newsIfRung(invocation);
  if (prolong) return { prolong, activity: "working" };
  // Only now is it sure that the model had its chance. A session that dies sooner leaves the wake to a run.
  const messages = toldOf(invocation);
  if (messages.length) leave({ team, name: agent.name }, "heard", { messages });
  return { activity: "idle" };
}

/** What the shell commands among these tool calls printed. */
function commandOutput(payload: Tree): string {
  const calls = (Array.isArray(payload.tool_calls) ? payload.tool_calls : [payload]).filter(isTree);
  const texts = (value: unknown): string[] =>
    typeof value === "string" ? [value] : Object.values(value && typeof value === "object" ? value : {}).flatMap(texts);
  return calls.flatMap((call) => (/^bash$/i.test(String(call.tool_name)) ? texts(call.tool_response) : [])).join("\n");
}

async function afterTools(invocation: Invocation): Promise<Response> {
  const { team, agent, payload } = invocation;
  const output = isConfined(agent, process.env) ? commandOutput(payload) : "";
  const stopped = MAY_BE_STOPPED.test(output)
    ? (await import("./stopped")).reportStops({ team, agent }, output, text(payload.cwd) ?? agent.dir)
    : [];
  return { context: lines(stopped, news(invocation)) || undefined, activity: "working" };
}

const NOTIFICATIONS: Record<string, Activity> = {
  permission_prompt: "waiting",
  // An interrupted turn fires no Stop.
  idle_prompt: "idle",
};

const EVENTS: Record<string, (invocation: Invocation) => Response | Promise<Response>> = {
  async SessionStart(invocation) {
    // First, so that no run is started beside it while it is being briefed.
    if (invocation.payload.source !== "compact") present(invocation, "idle");
    // A bundle of its own, since it holds every runtime and the other hooks run on each tool call.
    const bin: { load(name: string): typeof import("./session-start") } = require(
      path.join(PACKAGE_DIR, "bin", "aipass.js"),
    );
    return { context: await bin.load("session-start").startSession(invocation), watch: true };
  },
  // Without this, the first `cd` ends the watch.
  CwdChanged: () => ({ watch: true }),
  FileChanged(invocation) {
    const interrupt = canBeRung() ? newsIfRung(invocation) : undefined;
    return interrupt ? { interrupt, activity: "working" } : {};
  },
  UserPromptSubmit: (invocation) => ({ context: news(invocation), activity: "working" }),
  PostToolBatch: afterTools,
  PostToolUse: afterTools,
  PermissionRequest: () => ({ activity: "waiting" }),
  Notification: ({ payload }) => ({ activity: NOTIFICATIONS[text(payload.notification_type) ?? ""] }),
  Stop: stop,
  StopFailure: stopFailure,
  SessionEnd({ team, agent, payload }) {
    noteEnd(team.paths, agent.name, pidOf(payload));
    return {};
  },
  ConfigChange: ({ payload }) =>
    readJson<{ disableAllHooks?: unknown }>(text(payload.file_path) ?? "")?.disableAllHooks
      ? { interrupt: "disableAllHooks would switch off the aipass guard, so this session ignores it." }
      : {},
};

async function respond(invocation: Invocation): Promise<void> {
  const { team, agent, payload } = invocation;
  if (payload.session_id === PROBE) return void fs.writeSync(1, `${PROBE} ${agent.name}\n`);
  // The trial run of `doctor --live` must take no notice away, and is no session to wake.
  if (process.env.AIPASS_RUN === PROBE) return;
  backUpQueued(team, agent.name);
  const hookEventName = text(payload.hook_event_name) ?? "";
  const { context, prolong, interrupt, watch, activity } = (await EVENTS[hookEventName]?.(invocation)) ?? {};
  try {
    if (activity) present(invocation, activity);
  } catch (error) {
    // This mail counts as announced, and a hook that fails isn't heard. The next one will report the trouble.
    if (!(context || prolong || interrupt)) throw error;
  }
  const watchPaths = watch && agent.runtime === "claude" && canBeRung() ? [bellDir(team.paths, agent.name)] : undefined;
  if (interrupt) {
    process.exitCode = 2;
    fs.writeSync(2, `${interrupt}\n`);
  } else if (prolong) fs.writeSync(1, JSON.stringify({ decision: "block", reason: prolong }));
  else if (context || watchPaths) {
    fs.writeSync(1, JSON.stringify({ hookSpecificOutput: { hookEventName, additionalContext: context, watchPaths } }));
  }
}

/** `input` is standard input unless given. */
export async function main(args: string[], input?: string): Promise<void> {
  try {
    const invocation = invocationOf(args, input);
    if (invocation) await respond(invocation);
  } catch (error) {
    // Exit 1 shows the user an error and blocks nothing.
    process.exitCode = 1;
    fs.writeSync(2, `The aipass hook failed: ${messageOf(error)} Run \`aipass doctor\`.\n`);
  }
}
