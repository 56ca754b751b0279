// Runs once before the end-to-end tests: fetches the pinned agent clients, which nothing else needs.
import { execSync } from "node:child_process";
import fs from "node:fs";

const dir = "tests/e2e/clients";

export default function setup() {
  const lock = fs.readFileSync(`${dir}/package-lock.json`, "utf8");
  const stamp = `${dir}/node_modules/.installed`;
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === lock) return;
  execSync("npm ci --ignore-scripts --no-audit --no-fund", { cwd: dir, stdio: "inherit" });
  // Pi needs Node 22. An older Node gets one from conda-forge.
  if (Number.parseInt(process.versions.node, 10) < 22)
    execSync("micromamba create -q -y -p ./node_modules/.node -c conda-forge nodejs=22", {
      cwd: dir,
      stdio: "inherit",
    });
  fs.writeFileSync(stamp, lock);
}
