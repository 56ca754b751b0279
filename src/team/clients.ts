// What each agent client reads from a project, the home folder and the environment. How it is run is in `runtimes/`.

export interface Client {
  /** From the top of a directory. It takes orders from these, or runs them. */
  files: string[];
  /** Where it keeps logins. `$NAME/` is the folder that a variable names, as `FOLDERS` lists. */
  logins: string[];
  /** The file without which it has no stored login on Linux, if there is one. */
  stored?: string;
  /** The variables that it needs to reach its model, as a pattern. Secrets among them are never recorded. */
  settings: string;
}

const AWS = String.raw`AWS_(PROFILE|\w*REGION|\w+_FILE|CA_BUNDLE|ROLE_\w+|ENDPOINT_URL\w*|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)`;
const GOOGLE = String.raw`GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_\w+|VERTEX_\w+)|GCLOUD_PROJECT|CLOUDSDK_CONFIG|CLOUD_ML_REGION`;
const AZURE = String.raw`AZURE_(CONFIG_DIR|TENANT_ID|CLIENT_\w+|RESOURCE_NAME|OPENAI_\w+)`;
/** The names of the keys that model providers give out. */
export const PROVIDER_KEY = String.raw`(ANTHROPIC|OPENAI|AZURE_OPENAI|GEMINI|GOOGLE|OPENROUTER|GROQ|MISTRAL|XAI|DEEPSEEK|CEREBRAS|TOGETHER|FIREWORKS|MOONSHOT|KIMI|ZAI|MINIMAX|AI_GATEWAY|OPENCODE|COPILOT|HF)_(\w+_)?(KEY|TOKEN)`;
const ANY_PROVIDER = `${AWS}|${GOOGLE}|${AZURE}|${PROVIDER_KEY}|(ANTHROPIC|OPENAI)_BASE_URL`;

export const CLIENTS = {
  claude: {
    files: ["CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".claude"],
    logins: ["$CLAUDE_CONFIG_DIR/.credentials.json", "$CLAUDE_CONFIG_DIR/.claude.json", "$HOME/.claude.json"],
    stored: "$CLAUDE_CONFIG_DIR/.credentials.json",
    settings: String.raw`CLAUDE_CONFIG_DIR|CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE)|SKIP_\w+_AUTH|CLIENT_(CERT|KEY\w*)|CERT_STORE|GIT_BASH_PATH|OAUTH_TOKEN)|ANTHROPIC_\w+|VERTEX_REGION_\w+|${AWS}|${GOOGLE}|${AZURE}`,
  },
  codex: {
    files: ["AGENTS.md", "AGENTS.override.md", ".codex"],
    logins: ["$CODEX_HOME/auth.json", "$CODEX_HOME/config.toml"],
    stored: "$CODEX_HOME/auth.json",
    settings: String.raw`CODEX_(HOME|SQLITE_HOME|CA_CERTIFICATE|API_KEY|ACCESS_TOKEN)|OPENAI_\w+|DBUS_SESSION_BUS_ADDRESS|${AWS}|${AZURE}`,
  },
  pi: {
    files: [".pi"],
    logins: ["$PI_CODING_AGENT_DIR/auth.json", "$PI_CODING_AGENT_DIR/models.json"],
    settings: `PI_(CODING_AGENT_DIR|OFFLINE)|${ANY_PROVIDER}`,
  },
  opencode: {
    files: [".opencode", "opencode.json", "opencode.jsonc"],
    // Its state holds the password of its background service.
    logins: [
      ...["auth.json", "mcp-auth.json", "opencode.db", "opencode.db-wal"].map((it) => `$XDG_DATA_HOME/opencode/${it}`),
      "$XDG_STATE_HOME/opencode",
      ...["$XDG_CONFIG_HOME/opencode", "$OPENCODE_CONFIG_DIR"].flatMap((dir) => [
        `${dir}/opencode.json`,
        `${dir}/opencode.jsonc`,
      ]),
      "$XDG_CONFIG_HOME/opencode/service.json",
    ],
    settings: `OPENCODE_(CONFIG|CONFIG_DIR|MODELS_(URL|PATH)|DISABLE_(AUTOUPDATE|MODELS_FETCH))|${ANY_PROVIDER}`,
  },
  copilot: {
    files: ["hooks", "copilot", "extensions", "agents", "plugin", "mcp.json", "lsp.json"].map((it) => `.github/${it}`),
    logins: ["$COPILOT_HOME/config.json", "$COPILOT_HOME/mcp-config.json", "$COPILOT_HOME/mcp-oauth-config"],
    settings: String.raw`COPILOT_(HOME|MODEL|OFFLINE|AUTO_UPDATE|GH_HOST|GITHUB_TOKEN|PROVIDER_\w+)|GH_(HOST|CONFIG_DIR|TOKEN)|GITHUB_TOKEN|DBUS_SESSION_BUS_ADDRESS`,
  },
} satisfies Record<string, Client>;

export type ClientName = keyof typeof CLIENTS;

export const CLIENT_NAMES = Object.keys(CLIENTS) as ClientName[];

export function clientOf(runtime: string): Client | undefined {
  return CLIENTS[runtime as ClientName];
}

/** Variables that move a folder, and where it is without them, from the home folder. */
export const FOLDERS: Record<string, string> = {
  CLAUDE_CONFIG_DIR: ".claude",
  CODEX_HOME: ".codex",
  PI_CODING_AGENT_DIR: ".pi/agent",
  COPILOT_HOME: ".copilot",
  XDG_CONFIG_HOME: ".config",
  XDG_DATA_HOME: ".local/share",
  XDG_STATE_HOME: ".local/state",
  CARGO_HOME: ".cargo",
};
