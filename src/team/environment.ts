// Which of the operator's variables `init` records for the writer and its runs. A secret is never among them.

import path from "node:path";
import { maskSecrets } from "../message/secrets";
import { CLIENTS } from "./clients";
import type { Env } from "./find";

const NETWORK =
  "(HTTPS?|ALL|NO)_PROXY|(https?|all|no)_proxy|NODE_(EXTRA_CA_CERTS|USE_SYSTEM_CA|USE_ENV_PROXY)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO|PIP_CERT";
const FOLDERS = String.raw`XDG_(\w+_HOME|\w+_DIRS|RUNTIME_DIR)`;
const TOOLS =
  "(JAVA|CARGO|RUSTUP|GRADLE_USER|ANDROID|PNPM|VOLTA)_HOME|VIRTUAL_ENV|CONDA_PREFIX|GO(PATH|ROOT|MODCACHE|CACHE|PROXY|PRIVATE)|(PYENV|RBENV|DOTNET)_ROOT|(ASDF|MISE)_DATA_DIR|DEVELOPER_DIR|SDKROOT";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|HEADER|CREDENTIAL|COOKIE|AUTH/;
/** These hold a path, a number or a switch. */
const HARMLESS_NAME = /_FILE$|_TOKENS$|_SKIP_\w+_AUTH$|^GOOGLE_APPLICATION_CREDENTIALS$|^CLAUDE_CODE_CLIENT_KEY$/;
/** A password in these may come with no scheme, or with characters that should have been escaped. */
const ADDRESS_NAME = /PROXY|URL|ENDPOINT|HOST/i;

const PATH_NAME = /_(DIR|HOME|FILE|CONFIG|CREDENTIALS|CERTS?|BUNDLE)$/;

export function holdsSecret(name: string, value: string): boolean {
  // A URL may hold a login, or a key in its query.
  return (
    (SECRET_NAME.test(name) && !HARMLESS_NAME.test(name)) ||
    (ADDRESS_NAME.test(name) && value.includes("@")) ||
    /\/\/[^/]*@|\?.*=/.test(value) ||
    maskSecrets(value) !== value
  );
}

/** The variables that these clients, or the tools that agents run, need. Secrets are among them. */
export function neededFrom(env: Env, clients: { settings: string }[]): [name: string, value: string][] {
  const needed = new RegExp(`^(${[NETWORK, FOLDERS, TOOLS, ...clients.map(({ settings }) => settings)].join("|")})$`);
  return Object.entries(env).flatMap(([name, value]) => (value && needed.test(name) ? [[name, value]] : []));
}

/** For every client, so that an agent that is added later has them too. */
export function settingsToRecord(env: Env, cwd = "/"): Record<string, string> {
  return Object.fromEntries(
    neededFrom(env, Object.values(CLIENTS))
      .filter((entry) => !holdsSecret(...entry))
      // A run would look for a relative path in its agent's directory, which the agent can write.
      .map(([name, value]) => [
        name,
        PATH_NAME.test(name) && !value.includes(path.delimiter) ? path.resolve(cwd, value) : value,
      ])
      .sort(),
  );
}
