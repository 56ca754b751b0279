// A team whose agent web is the pinned Codex, pointed at the scripted model.
import { expect } from "vitest";
import { teamWithClients } from "./clients";

export const shell = (cmd, more = {}) => ({ tool: "exec_command", input: { cmd, ...more } });
export const patch = (...lines) => ({
  tool: "apply_patch",
  input: ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n"),
});

export const USER_CONFIG = "../home/.codex/config.toml";

export function userConfig(url) {
  return `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
# A run must not get what the user gives their own sessions.
sandbox_mode = "danger-full-access"
analytics.enabled = false
features = { plugins = false, apps = false, daemon_updates = false }
notice.model_migrations = { "gpt-5.5" = "gpt-6-sol" }

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"
experimental_bearer_token = "dummy"
request_max_retries = 0
stream_max_retries = 0
`;
}

export async function teamWithCodex(files = {}) {
  const { t, model } = await teamWithClients(["api"], files);
  t.put(USER_CONFIG, userConfig(model.url));
  await t.json(["agent", "add", "web", "--runtime", "codex"]);
  const runsOf = async (agent) => (await t.as("operator").runs({ agent })).reverse();
  return {
    t,
    model,
    /** An agent's runs, oldest first, once that many have ended. */
    async ended(agent, count) {
      await expect.poll(async () => (await runsOf(agent)).filter((run) => run.ended)).toHaveLength(count);
      return runsOf(agent);
    },
    /** What each of web's tool calls gave, in its latest conversation. */
    outputs: () =>
      model
        .turnsOf("web")
        .at(-1)
        .body.input.filter(({ type }) => type?.endsWith("_call_output"))
        .map(({ output }) => (typeof output === "string" ? output : JSON.stringify(output))),
    trustProject: () => t.put(USER_CONFIG, `${t.read(USER_CONFIG)}\n[projects."${t.root}"]\ntrust_level = "trusted"\n`),
  };
}
