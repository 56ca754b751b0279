// Claude Code and Codex make these in /tmp, whatever TMPDIR says. Your own sessions use them too, so only those that the
// tests made are removed, and only while they are empty.
import fs from "node:fs";

const uid = process.getuid?.();
const inTmp = (name) => `/tmp/${name}`;

/** The folder in TMPDIR where Codex notes which mount points are in use. */
export const MOUNT_RECORDS = `codex-bwrap-synthetic-mount-targets-${uid}`;
const MOUNT_POINTS = [".git", ".codex", ".agents", ".aws"].map(inTmp);
const LITTER = [
  ...MOUNT_POINTS,
  ...[`codex-daemon-${uid}`, `${MOUNT_RECORDS}/lock`, MOUNT_RECORDS].map(inTmp),
  ...[`cc-daemon-${uid}/sandbox-mounts`, `cc-daemon-${uid}`].map(inTmp),
];

export default function setup() {
  const absent = LITTER.filter((file) => !fs.existsSync(file));
  // Codex removes those that it made itself. As each test has its own TMPDIR, it would do so under another's sandbox.
  for (const dir of MOUNT_POINTS) if (absent.includes(dir)) fs.mkdirSync(dir, { recursive: true });
  return () => {
    for (const file of absent) {
      const stats = fs.lstatSync(file, { throwIfNoEntry: false });
      if (stats?.isDirectory() && !fs.readdirSync(file).length) fs.rmdirSync(file);
      else if (stats?.isFile() && !stats.size) fs.rmSync(file);
    }
  };
}
