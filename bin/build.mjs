// Builds dist/: CommonJS bundles, since they start fastest, and team.json's schema. With --types, the declarations too.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { toJsonSchema } from "@valibot/to-json-schema";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const common = { absWorkingDir: root, bundle: true, platform: "node", target: "node20.19", write: false };

// A running writer restarts when its file changes, so an unchanged one is left alone.
function put(file, text) {
  if (fs.existsSync(file) && fs.readFileSync(file, "utf8") === text) return;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(`${file}.tmp`, text);
  fs.renameSync(`${file}.tmp`, file);
}

const { outputFiles } = await build({
  ...common,
  entryPoints: {
    cli: "src/cli/main.ts",
    guard: "src/hooks/guard.ts",
    index: "src/index.ts",
    writer: "src/writer/main.ts",
  },
  outdir: "dist",
  format: "cjs",
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  define: { VERSION: JSON.stringify(JSON.parse(fs.readFileSync(path.join(root, "package.json"))).version) },
  // import() would start Node's slower ES module loader.
  supported: { "dynamic-import": false },
  external: ["isomorphic-git", "gray-matter", "proper-lockfile", "node-sqlite3-wasm"],
});
for (const { path: file, text } of outputFiles) put(file, text);

const config = await build({ ...common, entryPoints: ["src/team/config.ts"], format: "esm" });
const { ConfigSchema } = await import(`data:text/javascript,${encodeURIComponent(config.outputFiles[0].text)}`);
put(path.join(root, "dist/team.schema.json"), `${JSON.stringify(toJsonSchema(ConfigSchema), null, 2)}\n`);

if (process.argv.includes("--types")) {
  const typescript = path.dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
  fs.rmSync(path.join(root, "dist/types"), { recursive: true, force: true });
  execFileSync(process.execPath, [path.join(typescript, "bin/tsc"), "-p", "bin/tsconfig.types.json"], {
    cwd: root,
    stdio: "inherit",
  });
}
