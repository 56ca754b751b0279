// Claude Code and Codex make these in /tmp, whatever TMPDIR says. Your own sessions use them too, so only those that the
// tests made are removed, and only while they are empty.
import fs from "node:fs";

const uid = process.getuid?.();
const targets = `codex-bwrap-synthetic-mount-targets-${uid}`;
const LITTER = [
  ...[".git", ".codex", ".agents", ".aws", `codex-daemon-${uid}`, `${targets}/lock`, targets],
  ...[`cc-daemon-${uid}/sandbox-mounts`, `cc-daemon-${uid}`],
].map((name) => `/tmp/${name}`);

export default function setup() {
  const absent = LITTER.filter((file) => !fs.existsSync(file));
  return () => {
    for (const file of absent) {
      const stats = fs.lstatSync(file, { throwIfNoEntry: false });
      if (stats?.isDirectory() && !fs.readdirSync(file).length) fs.rmdirSync(file);
      else if (stats?.isFile() && !stats.size) fs.rmSync(file);
    }
  };
}
