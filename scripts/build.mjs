// Builds dist/: CommonJS bundles, since they start fastest, their licences, and team.json's schema.
// With --types, the declarations too.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { toJsonSchema } from "@valibot/to-json-schema";
import { build } from "esbuild";
import { licencesOf } from "./licences.mjs";

const require = createRequire(import.meta.url);
const root = fileURLToPath(new URL("..", import.meta.url));
const common = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node20.19",
  write: false,
  metafile: true,
};

// A running writer restarts when its file changes, so an unchanged one is left alone.
function put(file, text) {
  if (fs.existsSync(file) && fs.readFileSync(file).equals(Buffer.from(text))) return;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(`${file}.tmp`, text);
  fs.renameSync(`${file}.tmp`, file);
}

// `import fs from "node:fs"` would copy the module's exports once for every file that says it, which takes milliseconds.
const plainBuiltins = {
  name: "plain-builtins",
  setup(plugin) {
    plugin.onResolve({ filter: /^node:(fs|path)$/ }, ({ path: name, importer, kind }) => {
      const byDefault =
        kind === "import-statement" &&
        fs.readFileSync(importer, "utf8").includes(`import ${name.slice(5)} from "${name}"`);
      return byDefault ? { path: name, namespace: "builtin" } : undefined;
    });
    // commander loads child_process, and with it the network modules, for a feature that we don't use.
    plugin.onResolve({ filter: /^node:child_process$/ }, ({ importer }) =>
      importer.includes("commander") ? { path: "child_process", namespace: "unused" } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "" }));
    plugin.onLoad({ filter: /./, namespace: "builtin" }, ({ path: name }) => ({
      contents: `export default require("${name}")`,
    }));
  },
};

// js-yaml hides its `require` from bundlers, and the writer would run whatever a shared node_modules calls esprima.
// That serves only YAML's function tag, which we never parse.
const nothingHidden = {
  name: "nothing-hidden",
  setup(plugin) {
    plugin.onLoad({ filter: /js-yaml[\\/]lib[\\/]/ }, ({ path: file }) => ({
      contents: fs
        .readFileSync(file, "utf8")
        .replace("var _require = require;", "")
        .replace("_require('esprima')", "undefined")
        .replace("_require(", "require("),
    }));
  },
};

// Few commands need these, so each is a bundle of its own. The path holds from bin/ too, whose `require` cached bundles get.
const APART = ["isomorphic-git", "proper-lockfile", "gray-matter", "picomatch", "brace-expansion", "cross-spawn"];
const loadApart = {
  name: "load-apart",
  setup(plugin) {
    plugin.onResolve({ filter: /^[\w-]+$/ }, ({ path: name, kind }) =>
      ["dynamic-import", "require-call"].includes(kind) && APART.includes(name)
        ? { path: `../dist/${name}.js`, external: true }
        : undefined,
    );
  },
};

const VERSION = JSON.stringify(JSON.parse(fs.readFileSync(path.join(root, "package.json"))).version);

// Hot paths can't afford to load the verbs, so what they need of them is worked out here.
async function readVerbs() {
  const contents = 'export { deriveLists } from "./src/cli/main"; export { VERBS } from "./src/verbs";';
  const stdin = { contents, resolveDir: root };
  const { outputFiles } = await build({ ...common, stdin, format: "cjs", packages: "external", define: { VERSION } });
  const module = {};
  new Function("module", "require", "__dirname", outputFiles[0].text)(module, require, path.join(root, "dist"));
  return module.exports;
}

const { VERBS, deriveLists } = await readVerbs();
const lists = deriveLists();
// Each feature that has an everyday verb gets a bundle of its own, and the bin finds it by a command's first word.
const everyday = Object.keys(VERBS).filter((feature) => VERBS[feature].some(({ section }) => section === "daily"));
const routes = everyday.flatMap((feature) =>
  VERBS[feature].filter(({ section }) => section).map(({ name }) => [name, `cli-${feature}`]),
);
put(path.join(root, "dist/commands.json"), JSON.stringify({ ...lists, bundles: Object.fromEntries(routes) }));

const featureEntries = {
  name: "feature-entries",
  setup(plugin) {
    plugin.onResolve({ filter: /^feature:/ }, ({ path: name }) => ({ path: name.slice(8), namespace: "feature" }));
    plugin.onLoad({ filter: /./, namespace: "feature" }, ({ path: feature }) => ({
      contents: `import { runNamed } from "./src/cli/program";
        import { ${feature}Verbs as verbs } from "./src/verbs/${feature}";
        export const main = (args) => runNamed(verbs, args);`,
      resolveDir: root,
    }));
  },
};

const bundle = async (entryPoints) => {
  const { outputFiles, metafile } = await build({
    ...common,
    entryPoints,
    outdir: "dist",
    format: "cjs",
    minify: true,
    plugins: [plainBuiltins, nothingHidden, loadApart, featureEntries],
    lineLimit: 200,
    define: {
      BUNDLED: "true",
      VERSION,
      COMMAND_LISTS: JSON.stringify(lists),
      // The sandbox library looks beside itself for helpers, whose paths we give it instead.
      "import.meta.url": '"file:///nonexistent/aipass"',
    },
    // import() would start Node's slower ES module loader.
    supported: { "dynamic-import": false },
    logOverride: { "direct-eval": "silent" },
  });
  for (const { path: file, text } of outputFiles)
    put(file, `//${createHash("sha256").update(text).digest("hex")}\n${text}`);
  return metafile;
};

// Much of this runs outside the agents' sandboxes, so it loads nothing from a node_modules that agents may share.
const programs = await bundle({
  cli: "src/cli/main.ts",
  ...Object.fromEntries(everyday.map((feature) => [`cli-${feature}`, `feature:${feature}`])),
  index: "src/index.ts",
  guard: "src/hooks/guard.ts",
  hook: "src/hooks/session.ts",
  "session-start": "src/hooks/session-start.ts",
  writer: "src/writer/main.ts",
  relay: "src/features/relay/nats.ts",
  age: "src/features/relay/age.ts",
  runner: "src/writer/runner.ts",
  landing: "src/writer/lander.ts",
  "set-up": "src/features/landing/set-up.ts",
  sandbox: "src/sandbox/main.ts",
  mcp: "src/mcp/main.ts",
  verify: "src/verbs/audit/verify-run.ts",
  web: "src/web/main.ts",
  ...Object.fromEntries(APART.map((name) => [name, require.resolve(name)])),
});
const page = await build({
  ...common,
  entryPoints: ["main.tsx", "main.css", "index.html", "icon.svg"].map((name) => `src/web/page/${name}`),
  loader: { ".html": "copy", ".svg": "copy" },
  platform: "browser",
  target: ["chrome123", "firefox120", "safari17.5"],
  outdir: "dist/page",
  minify: true,
  // The page shares text helpers with the rest, and the ones that it uses need no Node.
  plugins: [
    {
      name: "no-node",
      setup: (plugin) => plugin.onResolve({ filter: /^node:buffer$/ }, () => ({ external: true, sideEffects: false })),
    },
  ],
});
for (const { path: file, text } of page.outputFiles) put(file, text);
put(path.join(root, "dist/LICENSES.txt"), licencesOf(root, [programs, page.metafile]));
// Copied into agents' directories, where people will read them, so they aren't minified.
for (const [name, source] of Object.entries({
  "pi-extension.js": "pi/extension",
  "opencode-plugin.mjs": "opencode/plugin",
  "copilot-hook.js": "copilot/hook",
})) {
  const format = name.endsWith(".mjs") ? "esm" : "cjs";
  const adapter = await build({ ...common, entryPoints: [`src/runtimes/${source}.ts`], format });
  put(path.join(root, "dist", name), adapter.outputFiles[0].text);
}
const confinedShell = path.join(root, "dist/confined-shell");
put(confinedShell, fs.readFileSync(path.join(root, "src/sandbox/confined-shell")));
fs.chmodSync(confinedShell, 0o755);
const wasm = "node-sqlite3-wasm.wasm";
put(
  path.join(root, "dist", wasm),
  fs.readFileSync(path.join(path.dirname(require.resolve("node-sqlite3-wasm")), wasm)),
);

const vendor = path.join(root, "node_modules/@anthropic-ai/sandbox-runtime/vendor");
for (const [name, from] of Object.entries({
  "apply-seccomp-x64": "seccomp/x64/apply-seccomp",
  "apply-seccomp-arm64": "seccomp/arm64/apply-seccomp",
  "srt-proxy-agent.jar": "java-proxy-agent/srt-proxy-agent.jar",
})) {
  put(path.join(root, "dist/vendor", name), fs.readFileSync(path.join(vendor, from)));
  fs.chmodSync(path.join(root, "dist/vendor", name), 0o755);
}

fs.rmSync(path.join(root, "dist/cache"), { recursive: true, force: true });
execFileSync(process.execPath, [path.join(root, "bin/warm.js")]);

const config = await build({ ...common, entryPoints: ["src/team/config.ts"], format: "esm" });
const { ConfigSchema } = await import(`data:text/javascript,${encodeURIComponent(config.outputFiles[0].text)}`);
put(path.join(root, "dist/team.schema.json"), `${JSON.stringify(toJsonSchema(ConfigSchema), null, 2)}\n`);

if (process.argv.includes("--types")) {
  const typescript = path.dirname(require.resolve("typescript/package.json"));
  fs.rmSync(path.join(root, "dist/types"), { recursive: true, force: true });
  execFileSync(process.execPath, [path.join(typescript, "bin/tsc"), "-p", "scripts/tsconfig.types.json"], {
    cwd: root,
    stdio: "inherit",
  });
}
