// Questions that only Codex can answer, since they depend on every layer of its settings. None reaches a model.

import type { SpawnSyncReturns } from "node:child_process";
import { oneLine } from "../../base/text";
import { type Tree, valueAt } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { jsonLines, plainTail } from "../output";
import { overrides } from "./toml";

export interface ListedHook {
  key: string;
  command?: string;
  source: string;
  enabled: boolean;
  trustStatus: string;
  currentHash: string;
}

/** The server quits at the end of its input without answering, so this holds that open until the answer is there. */
const RELAY = `
const server = child_process.spawn("codex", process.argv.slice(1), { stdio: ["pipe", "pipe", "inherit"] });
server.on("error", (error) => console.error(error.message)).stdin.on("error", () => {}).write(fs.readFileSync(0));
readline.createInterface(server.stdout).on("line", (line) => {
  if (JSON.parse(line).id === "hooks") server.stdin.end(), console.log(line);
});`;

const REQUESTS: Tree[] = [
  { id: "hello", method: "initialize", params: { clientInfo: { name: "aipass", version: "1" } } },
  { id: "hooks", method: "hooks/list", params: {} },
];

function call({ agent, install }: AgentSetup, program: string, args: string[], input = ""): SpawnSyncReturns<string> {
  const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
  const env = { ...install.env, CODEX_HOME: process.env.CODEX_HOME, NO_COLOR: "1" };
  return spawnSync(program, args, { cwd: agent.dir, env, input, encoding: "utf8", timeout: 15_000 });
}

const lastSaid = ({ stderr }: SpawnSyncReturns<string>): string =>
  oneLine(plainTail((stderr ?? "").split("\n")).replaceAll("\n", " "), 200) || "no answer";

/** The hooks that Codex finds in the agent's directory, given these settings; or why it doesn't say. */
export function listHooks(setup: AgentSetup, settings: Tree = {}): ListedHook[] | string {
  // Loading these goes to the network.
  const args = ["app-server", ...overrides({ ...settings, "features.plugins": false, "features.apps": false })];
  const input = REQUESTS.map((request) => `${JSON.stringify(request)}\n`).join("");
  const result = call(setup, setup.install.node, ["-e", RELAY, ...args], input);
  const hooks = valueAt(jsonLines([result.stdout ?? ""])[0], ["result", "data"]);
  return Array.isArray(hooks) ? hooks.flatMap((folder) => folder.hooks ?? []) : lastSaid(result);
}

export function willRun({ enabled, trustStatus }: ListedHook): boolean {
  return enabled && trustStatus === "trusted";
}

export function noSandbox(setup: AgentSetup): string | undefined {
  const result = call(setup, "codex", ["sandbox", "-P", ":read-only", "--", setup.install.node, "--version"]);
  // A client that is missing or hangs says nothing about the sandbox, and is no reason to go without one.
  return result.error || result.status === 0 ? undefined : `Codex's sandbox can't run (${lastSaid(result)})`;
}
