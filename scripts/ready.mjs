// Makes a fresh clone ready for `npm start` and `npm test`: installs if need be, then builds.
import { execSync } from "node:child_process";
import fs from "node:fs";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const changed = (file) => fs.statSync(`${root}/${file}`, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (
  changed("node_modules/.package-lock.json") < changed("package-lock.json") - 5000 ||
  !changed("node_modules/esbuild")
) {
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", { cwd: root, stdio: "inherit" });
}
await import("./build.mjs");
