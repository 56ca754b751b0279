// What installing a package needs: the registries that the project uses, and the package managers' caches.

import path from "node:path";
import { readIfExists } from "../base/files";
import { decodeText, shellWord } from "../base/text";
import type { Env } from "../team/find";
import { findProgram } from "../team/install";
import { homeFolder } from "./policy";

const PUBLIC_REGISTRIES = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "pypi.org", "files.pythonhosted.org"],
  ...["index.crates.io", "static.crates.io", "proxy.golang.org", "sum.golang.org"],
  ...["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"],
];

const SETTING = /^[^#;\n]*(?:registry|RegistryServer|index|index-url|GOPROXY)"?\s*[=:].*/gim;
const UV_INDEX = /^\[\[(?:tool\.uv\.)?index\]\][^[]*/gm;
const MAVEN = /<(mirror|repository|pluginRepository)>.*?<\/\1>/gs;

/** The parts of each file that name a registry. The files count from the project's top, and from the home folder. */
const REGISTRY_FILES: [files: string, parts: RegExp][] = [
  [".npmrc .yarnrc.yml pip.conf .pip/pip.conf .config/pip/pip.conf .cargo/config.toml .config/go/env", SETTING],
  ["pyproject.toml uv.toml .config/uv/uv.toml", UV_INDEX],
  ["pyproject.toml uv.toml .config/uv/uv.toml", SETTING],
  ["pom.xml .m2/settings.xml", MAVEN],
  ["settings.gradle settings.gradle.kts build.gradle build.gradle.kts", /\bmaven\s*[({][^}]*/g],
  ["gradle/wrapper/gradle-wrapper.properties", /^distributionUrl.*/gm],
];

const VARIABLE = /^(npm_config_registry|(PIP|UV)_(EXTRA_|DEFAULT_)?INDEX(_URL)?|GOPROXY)$/i;

/** As `host` or `host:port`. No agent's own file counts, or it could open any host for itself. */
export function registriesOf(top: string, env: Env): string[] {
  const texts = REGISTRY_FILES.flatMap(([files, parts]) =>
    [top, homeFolder(env)].flatMap((dir) =>
      files
        .split(" ")
        .flatMap((file) => decodeText(readIfExists(path.join(dir, file)) ?? Buffer.alloc(0))?.match(parts) ?? []),
    ),
  );
  const variables = Object.keys(env).flatMap((name) => (VARIABLE.test(name) ? (env[name] ?? []) : []));
  const hosts = [...texts, ...variables].flatMap((text) =>
    [...text.matchAll(/https?\\?:\/\/(?:[^\s/@]*@)?([\w.-]+(?::\d+)?)/g)].flatMap(([, host]) => host ?? []),
  );
  return [...new Set([...PUBLIC_REGISTRIES, ...hosts])];
}

const NPM_SHARED = ["_cacache", "_logs"];

/** Each program's downloads, from the home folder. `cache/` is where the platform keeps caches. */
const CACHES: [programs: string, folders: string][] = [
  ["npm", ".npm/_cacache .npm/_logs"],
  ["pnpm", "cache/pnpm data/pnpm/store"],
  ["yarn", "cache/yarn .yarn/berry/cache .yarn/berry/metadata"],
  ["corepack", ".cache/node/corepack"],
  ["bun", ".bun/install/cache"],
  ["pip pip3", "cache/pip"],
  ["uv", ".cache/uv"],
  ["cargo", ".cargo/registry .cargo/git"],
  ["go", "cache/go-build go/pkg/mod go/pkg/sumdb"],
  ["mvn java", ".m2/repository .m2/wrapper"],
  [
    "gradle java",
    ".gradle/caches .gradle/wrapper .gradle/daemon .gradle/native .gradle/notifications .gradle/workers .gradle/.tmp",
  ],
];

/** The variables that move a folder. The first that is set counts. */
const MOVED: [variable: string, folder: RegExp][] = [
  ["GOCACHE", /^.*go-build$/],
  ["GOMODCACHE", /^go\/pkg\/mod$/],
  ["GOPATH", /^go(?=\/)/],
  ["PNPM_HOME", /^.*pnpm(?=\/store)/],
  ["CARGO_HOME", /^\.cargo/],
  ["GRADLE_USER_HOME", /^\.gradle/],
  ["XDG_CACHE_HOME", /^\.cache/],
  ["XDG_DATA_HOME", /^\.local\/share/],
];

function movedBy(env: Env, folder: string): string {
  const [name, usual] = MOVED.find(([name, usual]) => usual.test(folder) && path.isAbsolute(env[name] ?? "")) ?? [];
  return name && usual ? folder.replace(usual, () => env[name]?.split(path.delimiter)[0] ?? "") : folder;
}

/** Only those of the programs that are installed, since each must be made before a sandbox can open it. */
export function cachesOf(env: Env, platform: string = process.platform): string[] {
  const [cache, data] = platform === "darwin" ? ["Library/Caches", "Library"] : [".cache", ".local/share"];
  const used = CACHES.filter(([programs]) => programs.split(" ").some((program) => findProgram(program, env)));
  const folders = used.flatMap(([, names]) => names.split(" "));
  const home = env.HOME;
  if (!home) return [];
  const npm = movedInNpmrc(home, "cache").flatMap((dir) => NPM_SHARED.map((name) => path.join(dir, name)));
  return [
    ...folders.map((it) => movedBy(env, it.replace(/^cache/, cache).replace(/^data/, data))),
    ...npm,
    ...movedInNpmrc(home, "cache-dir|store-dir"),
  ].map((it) => path.resolve(home, it));
}

function movedInNpmrc(home: string, keys: string): string[] {
  const npmrc = decodeText(readIfExists(path.join(home, ".npmrc")) ?? Buffer.alloc(0)) ?? "";
  const setting = new RegExp(String.raw`^\s*(?:${keys})\s*=\s*"?(?:~/|(?=/))([^"\r\n]+)`, "gm");
  return [...npmrc.matchAll(setting)].map(([, folder = ""]) => path.resolve(home, folder.trim()));
}

/**
 * npx runs what lies in its folder unchecked, also for the operator and for MCP servers, so no agent may write that.
 * These shell lines give commands a temporary cache that shares only the downloads, which npm checks.
 */
export function ownNpxFolder(env: Env): string {
  const cache = movedInNpmrc(homeFolder(env), "cache").at(-1) ?? path.join(homeFolder(env), ".npm");
  const shared = NPM_SHARED.map((name) => shellWord(path.join(cache, name)));
  return `aipass_npm="\${TMPDIR:-/tmp}/aipass-npm-$AIPASS_AGENT"
if [ -z "$npm_config_cache$NPM_CONFIG_CACHE" ] && [ -d ${shared[0]} ] && ! grep -qs '^ *cache *=' .npmrc; then
  [ -L "$aipass_npm/_cacache" ] || { mkdir -p "$aipass_npm" && ln -s ${shared.join(" ")} "$aipass_npm"; } 2>/dev/null
  if [ -O "$aipass_npm" ]; then export npm_config_cache="$aipass_npm"; fi
fi`;
}
