// What each of the runtimes' tools touches. A tool's input is the model's, so nothing in it is trusted.

import path from "node:path";
import { refuse } from "../base/errors";
import { ancestors, lstatIfExists, realPath, within } from "../base/files";
import { matches } from "../base/globs";
import { nativePath, shellPath } from "../base/platform";
import { credentialStores, homeFolder } from "../sandbox/policy";
import { checkoutOf } from "../team/checkout";
import { normalName } from "../team/names";
import { foldersAroundKeys, keyFolders, members } from "../team/team";
import { codexFiles } from "./patches";
import { isDevice } from "./policy";
import type { Setting } from "./setting";
import { shellTouches } from "./shell/run";
import { isKnown, type PathAction, type ToolCall, type Touch, UNKNOWN } from "./touch";

type Tool = (setting: Setting, call: ToolCall) => Touch[];

function field({ tool, input }: ToolCall, ...names: string[]): string {
  const given = names.map((name) => input[name]).find((value) => value !== undefined);
  return typeof given === "string" && given && isKnown(given) ? given : refuse(`${tool} has no usable ${names[0]}`);
}

function at({ env }: Setting, { tool, cwd }: ToolCall, action: PathAction, given: string): Touch[] {
  if (isDevice(given)) return [];
  const plain = given.startsWith("file://")
    ? (require("node:url") as typeof import("node:url")).fileURLToPath(given)
    : given;
  if (!isKnown(plain)) refuse(`${tool} has a NUL in a path`);
  const typed = nativePath(plain).replace(/^~(?=[\\/]|$)/, () => homeFolder(env));
  const real = (file: string): string =>
    action === "remove" ? path.join(realPath(path.dirname(file), cwd), path.basename(file)) : realPath(file, cwd);
  // A tool may collapse `..` before the kernel follows a link, or leave it to the kernel.
  const targets = [...new Set([path.resolve(cwd, typed), typed])].map(real);
  return targets.map((target) => ({ action, target, command: tool }));
}

function fileTool(action: PathAction, name: string): Tool {
  return (setting, call) => at(setting, call, action, field(call, name));
}

/** Pi drops a leading `@` and turns Unicode spaces into plain ones after the guard has run. */
function piPath(given: string): string {
  return given.replace(/^@/, "").replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ");
}

function piTool(action: PathAction): Tool {
  return (setting, call) => at(setting, call, action, piPath(field(call, "path", "file_path")));
}

function holdsCredentials({ team, env }: Setting, folder: string): boolean {
  return !within(team.root, folder) && credentialStores(env).some((store) => within(folder, store));
}

/** ripgrep searches an ignored file or folder all the same if the glob matches it, as `*` does. */
function entersKeys({ team }: Setting, folder: string, glob: string): boolean {
  if (!glob) return foldersAroundKeys(team).includes(folder);
  const names = ["", ...["team", ...members(team)].map((name) => `${name}.key`)];
  return keyFolders(team)
    .flatMap((dir) => (within(folder, dir) ? names.map((name) => path.join(dir, name)) : []))
    .some((it) => matches(`**/${glob}`, shellPath(path.relative(folder, it)), true));
}

/** A search of the whole project passes; one aimed at the keys, by its folder or by its glob, doesn't. */
function searchTool(globField: string, showsText: boolean): Tool {
  return (setting, call) => {
    const folder = call.input.path ? piPath(field(call, "path")) : ".";
    const glob = call.input[globField] ? field(call, globField) : "";
    const aimed = /^[^!]*\.aipass\/keys/.test(glob) ? setting.team.paths.keys : glob;
    const touches = [folder, path.isAbsolute(aimed) ? aimed : `${folder}/${aimed}`].flatMap((it) =>
      at(setting, call, "read", it),
    );
    return touches.map((it) => ({
      ...it,
      deep: showsText && (entersKeys(setting, it.target, glob) || holdsCredentials(setting, it.target)),
    }));
  };
}

const shell: Tool = (setting, call) =>
  call.input.command === "" ? [] : shellTouches(setting, field(call, "command", "cmd"), call.cwd);

const applyPatch: Tool = (setting, call) => {
  const files = codexFiles(field(call, "command", "input", "patch"));
  if (!files.length) refuse("the patch names no file");
  return files.flatMap(({ file, removed }) => at(setting, call, removed ? "remove" : "write", file));
};

const sendMessage: Tool = ({ team, agent }, call) => {
  const to = normalName(field(call, "to", "recipient").split(" [")[0] ?? "");
  // Any other name is one of its own subagents.
  return to !== agent.name && team.agents.has(to) ? [{ action: "message", target: to, command: call.tool }] : [];
};

/** The guard can't read its language, so under `guard.strict` it is refused. */
const powerShell: Tool = (_, { tool }) => [{ action: "write", target: UNKNOWN, command: tool }];

const subagent: Tool = (_, { tool, input }) =>
  input.isolation === "worktree"
    ? [
        {
          action: "leave",
          target: 'isolation: "worktree"',
          command: tool,
          advice: "could write nowhere there. Leave isolation out.",
        },
      ]
    : [];

const TOOLS: Record<string, Tool> = {
  Write: fileTool("write", "file_path"),
  Edit: fileTool("write", "file_path"),
  MultiEdit: fileTool("write", "file_path"),
  NotebookEdit: fileTool("write", "notebook_path"),
  Read: fileTool("read", "file_path"),
  Grep: searchTool("glob", true),
  Glob: searchTool("pattern", false),
  Bash: shell,
  Monitor: (setting, call) => (call.input.ws && call.input.command === undefined ? [] : shell(setting, call)),
  PowerShell: powerShell,
  powershell: powerShell,
  Agent: subagent,
  Task: subagent,
  SendMessage: sendMessage,
  EnterWorktree: (_, { tool }) => [{ action: "leave", target: tool, command: tool }],
  CronCreate: (setting, call) =>
    call.input.durable ? at(setting, call, "write", path.join(setting.agent.dir, ".claude/scheduled_tasks.json")) : [],
  apply_patch: applyPatch,
  write: piTool("write"),
  edit: piTool("write"),
  read: piTool("read"),
  grep: searchTool("glob", true),
  find: searchTool("pattern", false),
  ls: searchTool("glob", false),
  bash: shell,
};

/** It counts from the server's project, which is the session's folder or the top of the repository. */
function inProject({ agent }: Setting, { cwd }: ToolCall, file: string): string {
  const [here, there] = [cwd, checkoutOf(agent.dir)?.top ?? cwd].map((dir) => path.resolve(dir, file)) as [
    string,
    string,
  ];
  const depthFound = (it: string): number => ancestors(it).findIndex((dir) => lstatIfExists(dir));
  return depthFound(there) < depthFound(here) ? there : here;
}

/** An MCP server's, an extension's or a newer client's. It is known by its verb and by the fields that hold paths. */
const otherTool: Tool = (setting, call) => {
  const { input } = call;
  const name = (call.tool.split("__").at(-1) ?? "").replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase();
  // These name a path in a hosted repository, not on this disk.
  if (input.repo !== undefined || input.project_id !== undefined) return [];
  const line = input.command ?? input.cmd;
  if (
    typeof line === "string" &&
    /shell|bash|terminal|process|(run|exec|execute)_command|^(run|exec|execute)$/.test(name)
  ) {
    const dir = [input.cwd, input.workdir, input.working_directory].find((it) => typeof it === "string");
    return shellTouches(setting, line, path.resolve(call.cwd, dir ?? "."));
  }
  if (typeof input.relative_path === "string" && input.relative_path) {
    const writes = /^(write|edit|create|append|replace|insert|delete|remove|rename|move|patch|update)(_|$)/.test(name);
    return at(setting, call, writes ? "write" : "read", inProject(setting, call, input.relative_path));
  }
  const paths = (action: PathAction, names: string): Touch[] =>
    names
      .split(" ")
      .flatMap((key) => input[key])
      .flatMap((value) => (typeof value === "string" && value ? at(setting, call, action, value) : []));
  const plain = "path paths file_path filePath";
  const [from, to] = ["source src source_path", "destination dest target destination_path"];
  const verb = /^(move|rename|copy|delete|remove|write|edit|create|append)_(\w+_)?(file|director|folder|block)/.exec(
    name,
  );
  if (!verb) return paths("read", plain);
  if (verb[1] === "delete" || verb[1] === "remove") return paths("remove", plain);
  if (verb[1] === "move" || verb[1] === "rename") return [...paths("remove", from), ...paths("write", to)];
  if (verb[1] === "copy") return [...paths("read", from).map((it) => ({ ...it, deep: true })), ...paths("write", to)];
  if (input.path !== undefined) field(call, "path");
  return input.dryRun === true && verb[1] === "edit" ? paths("read", plain) : paths("write", plain);
};

export function touchesOf(setting: Setting, call: ToolCall): Touch[] {
  const tool = Object.hasOwn(TOOLS, call.tool) ? TOOLS[call.tool] : undefined;
  return (tool ?? otherTool)(setting, call);
}
