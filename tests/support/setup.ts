// Runs once. Makes the only folder on the tests' PATH: the system's tools and this build, and no agent client.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** Nor a service manager, which would act on this machine. */
const CLIENTS = ["claude", "codex", "pi", "opencode", "copilot", "gh", "systemctl", "loginctl", "launchctl"];

export default function setup({ provide }) {
  const bin = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-bin-")));
  const tools = new Map([
    ["node", process.execPath],
    ["aipass", path.resolve("bin/aipass.js")],
    ["drone", path.resolve("bin/drone.js")],
  ]);
  for (const dir of ["/usr/bin", "/bin", path.dirname(process.execPath)]) {
    for (const name of fs.readdirSync(dir)) {
      if (!CLIENTS.includes(name) && !tools.has(name)) tools.set(name, path.join(dir, name));
    }
  }
  for (const [name, target] of tools) fs.symlinkSync(target, path.join(bin, name));
  provide("bin", bin);
  return () => fs.rmSync(bin, { recursive: true, force: true });
}
