// Runs inside OpenCode's server, and turns its events into calls of the guard and the hooks.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { AdapterSetup } from "../adapter";
import { commandEnv, hook, type Payload, refusalOf, standsBack } from "../adapter-calls";
import { type OpenCode, PLUGIN, RUN_AGENT, type Text } from "./api";
import { feedRunner } from "./feed";

export { probe } from "../adapter-calls";

declare const SETUP: AdapterSetup;

const READERS = ["read", "grep", "glob"];
/** Any other tool could reach past the sandbox, as `execute` and `webfetch` do, or would wait for a person. */
const RUN_TOOLS = [...READERS, "write", "edit", "patch", "shell", "skill", "subagent"];
const isOffered = (tool: string): boolean =>
  SETUP.run?.trust === "bypass" ? tool !== "question" : !SETUP.run || RUN_TOOLS.includes(tool);

/** A call under the names that the guard knows. */
function callOf(tool: string, input: Payload, cwd: string): Payload {
  const as = (tool_name: string, tool_input = input): Payload => ({ tool_name, tool_input, cwd });
  const workdir = String(input.workdir ?? ".").replace(/^~(?=\/|$)/, () => os.homedir());
  if (tool === "shell") return { ...as("Bash"), cwd: path.resolve(cwd, workdir) };
  if (tool === "patch") return as("apply_patch", { input: input.patchText });
  if (tool === "grep") return as("Grep", { path: input.path, glob: input.include });
  if (/^opencode_(session_move|worktree_(create|remove))$/.test(tool)) return as("EnterWorktree");
  const known = { read: "Read", write: "Write", edit: "Edit" }[tool];
  return known ? as(known, { file_path: input.path }) : as(tool === "glob" ? "Glob" : tool);
}

async function guard(opencode: OpenCode): Promise<() => void> {
  let temp: string | undefined;
  await opencode.tool.hook("execute.before", ({ tool, input, sessionID }) => {
    if (!isOffered(tool)) throw new Error(`An unattended run has no ${tool}.`);
    const call = callOf(tool, input, opencode.location.directory);
    const refusal = refusalOf({ ...call, session_id: sessionID }, READERS.includes(tool));
    if (refusal) throw new Error(refusal);
  });
  // The shell is replaced and the line left alone, so that the user's own permission rules still see it.
  await opencode.shell.hook("create.before", (command) => {
    Object.assign(command.env, commandEnv(command.env.PATH));
    if (!SETUP.sandbox) return;
    temp ??= fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-opencode-")));
    Object.assign(command.env, { AIPASS_TEMP: temp, AIPASS_NODE: SETUP.node });
    command.shell = path.join(path.dirname(SETUP.sandbox[0] ?? ""), "confined-shell");
  });
  return () => temp && fs.rmSync(temp, { recursive: true, force: true });
}

async function followSessions(opencode: OpenCode): Promise<() => void> {
  // The background service outlives its terminals, so a turn that the bell started there would have nobody watching.
  const canRing = !SETUP.run && process.argv.includes("--stdio");
  /** Of the sessions that are no subagent's. */
  const briefings = new Map<string, string | undefined>();
  let idle: string | undefined;
  const tell = (event: string, session_id: string, more?: Payload): string | undefined =>
    briefings.has(session_id)
      ? hook(event, { session_id, cwd: opencode.location.directory, can_ring: canRing, ...more })
      : undefined;
  const wakeIfTold = async (event: string, sessionID: string): Promise<void> => {
    const text = tell(event, sessionID);
    if (briefings.has(sessionID)) idle = text ? undefined : sessionID;
    if (text) await opencode.session.synthetic({ sessionID, text });
  };

  await opencode.session.hook("prompt", async ({ sessionID, prompt }) => {
    if (!briefings.has(sessionID) && !(await opencode.session.get({ sessionID })).parentID) {
      briefings.set(sessionID, undefined);
      briefings.set(sessionID, tell("SessionStart", sessionID, { source: "startup" }));
    }
    idle = undefined;
    const text = tell("UserPromptSubmit", sessionID, { prompt: prompt.text });
    if (text) prompt.text += `\n\n[aipass] ${text}`;
  });
  await opencode.session.hook("context", ({ sessionID, system, tools }) => {
    const text = briefings.get(sessionID);
    if (text) system.push({ type: "text", text });
    for (const tool of Object.keys(tools)) if (!isOffered(tool)) delete tools[tool];
  });
  await opencode.tool.hook("execute.after", (call) => {
    const given = call.result?.content ?? [];
    const content: Text[] = typeof given === "string" ? [{ type: "text", text: given }] : given;
    const used = { tool_name: call.tool === "shell" ? "Bash" : call.tool, tool_response: content };
    // What a script's own calls give may never reach the model.
    const isSeen = call.result && RUN_TOOLS.includes(call.tool);
    const text = isSeen && tell("PostToolUse", call.sessionID, used);
    if (text) call.result = { ...call.result, content: [...content, { type: "text", text: `\n[aipass] ${text}` }] };
  });
  await opencode.session.hook("experimental.idle", ({ sessionID }) => wakeIfTold("Stop", sessionID));
  void (async () => {
    for await (const { type, data } of opencode.event.subscribe()) {
      if (!data || !briefings.has(data.sessionID)) continue;
      if (/^session\.execution\.(failed|interrupted)$/.test(type)) await wakeIfTold("StopFailure", data.sessionID);
      if (type === "session.compaction.ended")
        briefings.set(data.sessionID, tell("SessionStart", data.sessionID, { source: "compact" }));
    }
  })();
  const ring = (): void => void (idle && wakeIfTold("FileChanged", idle));
  // Polled, because the bell's folder is disposable and a watch would end with it.
  if (canRing) fs.watchFile(SETUP.bell, { interval: 250, persistent: false }, ring);
  return () => {
    fs.unwatchFile(SETUP.bell, ring);
    tell("SessionEnd", [...briefings.keys()][0] ?? "");
  };
}

export default {
  id: `aipass-${SETUP.run ? "run" : "agent"}-${SETUP.agent}`,
  async setup(opencode: OpenCode): Promise<(() => void) | undefined> {
    if (standsBack(opencode.location.directory, PLUGIN)) return undefined;
    const endings = [await guard(opencode), await followSessions(opencode)];
    if (SETUP.run?.feed) {
      await feedRunner(opencode, SETUP.run.feed);
      await opencode.agent.transform((agents) =>
        agents.update(RUN_AGENT, (it) => Object.assign(it, { mode: "primary" })),
      );
    }
    return () => {
      for (const end of endings) end();
    };
  },
};
