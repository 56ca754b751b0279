// Whether an agent's runs will get the login that the operator has here.

import fs from "node:fs";
import path from "node:path";
import { readIfExists } from "../base/files";
import { isLinux } from "../base/platform";
import { oneLine } from "../base/text";
import { type AgentSetup, placesOf } from "../sandbox/policy";
import { type Client, clientOf } from "../team/clients";
import { holdsSecret, neededFrom } from "../team/environment";
import type { Env } from "../team/find";
import { builtEnv } from "../team/install";

export interface LoginGap {
  text: string;
  /** False where runs may have another login to go on. */
  isSure: boolean;
}

const CLOUD_SECRET = /^(AWS|AZURE)_/;
const OTHER_PROVIDER = /^CLAUDE_CODE_USE_|_BASE_URL$/;

/** A client's own settings can name any variable as a key. */
function namedBy(client: Client, env: Env): string[] {
  const files = client.logins.filter((it) => /(config\.toml|models\.json|opencode\.jsonc?)$/.test(it));
  const texts = files.flatMap((it) => placesOf(it, env)).map((file) => readIfExists(file)?.toString() ?? "");
  return [...texts.join("\n").matchAll(/(?:env_key|apiKey)"?\s*[=:]\s*["'](?:\{env:|\$\{?)?(\w+)/g)].flatMap(
    ([, name]) => (name && env[name] ? name : []),
  );
}

function mayHaveStoredLogin({ stored }: Client, env: Env): boolean {
  return !stored || !isLinux || placesOf(stored, env).some((file) => fs.existsSync(file));
}

export function loginGaps({ team, agent, install }: AgentSetup, env: Env): LoginGap[] {
  const client = clientOf(agent.runtime);
  if (!client) return [];
  const given = builtEnv(install, team.config.env, env);
  const needed = neededFrom(env, [client]);
  const usesOther = needed.some(([name]) => OTHER_PROVIDER.test(name));
  const usesCloud =
    needed.some(([name]) => name.startsWith("CLAUDE_CODE_USE_")) || /bedrock|azure/.test(agent.model ?? "");
  const configured = namedBy(client, env);
  const secrets = needed.flatMap(([name, value]) =>
    holdsSecret(name, value) && (usesCloud || !CLOUD_SECRET.test(name)) ? name : [],
  );
  const keys = [...new Set([...secrets, ...configured])];
  const withheld = keys.filter((name) => !given[name]);
  const unrecorded = needed.flatMap(([name, value]) =>
    // These differ from one login to the next.
    holdsSecret(name, value) ||
    [value, path.resolve(value)].includes(given[name] ?? "") ||
    /^(DBUS_|XDG_RUNTIME)/.test(name)
      ? []
      : name,
  );
  const hasOther = keys.length > withheld.length || (!usesOther && mayHaveStoredLogin(client, given));
  const list = (names: string[]): string => oneLine(names.join(", "), 300);
  const naming = `aipass config set env ${[...team.config.env, ...withheld].join()}`;
  return [
    withheld.length > 0 && {
      text: `Its runs won't get ${list(withheld)}, since a secret passes only when the team names it. If your login needs that, run: ${naming}`,
      isSure: !hasOther || withheld.some((name) => /_proxy$/i.test(name)),
    },
    unrecorded.length > 0 && {
      text: `Its runs won't get ${list(unrecorded)} as set here. \`aipass init\` records that.`,
      isSure: unrecorded.some(
        (name) => !given[name] && new RegExp(`^(${client.settings}|HTTPS_PROXY)$`, "i").test(name),
      ),
    },
  ].flatMap((gap) => gap || []);
}
