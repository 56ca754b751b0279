// The extension as it lies in an agent's directory.

import fs from "node:fs";
import path from "node:path";
import { readIfExists } from "../../base/files";
import { spawnProgramSync } from "../../base/programs";
import { valueAt } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { peekSettings } from "../../team/config";
import type { Adapter } from "../adapter";
import type { Launch } from "../runtime";

/** In a folder of its own, because Pi skips whatever a .gitignore in `extensions` itself names. */
export const EXTENSION = ".pi/extensions/aipass/index.js";

export const ADAPTER: Adapter = { client: "Pi", code: "pi-extension.js", unhook: path.dirname(EXTENSION) };

export function obstacles({ agent }: AgentSetup): string[] {
  const at = (name: string): string => path.join(agent.dir, ".pi", "extensions", name);
  const listed = (file: string, ...keys: string[]): string[] =>
    [valueAt(peekSettings(file), keys) ?? []].flat().map(String);
  const settings = path.join(agent.dir, ".pi", "settings.json");
  const entryPoints = [
    ...["index.ts", "index.js"].map(at).filter((file) => fs.existsSync(file)),
    ...(listed(at("package.json"), "pi", "extensions").length ? [at("package.json")] : []),
  ];
  const excluding = [
    ...[".gitignore", ".ignore", ".fdignore"]
      .map(at)
      .filter((file) => /^\/?(\*+|aipass\*?)\/?\s*$/m.test(readIfExists(file)?.toString() ?? "")),
    ...(listed(settings, "extensions").some((it) => /^[-!](.*aipass|(extensions\/)?[*/]+$)/.test(it))
      ? [settings]
      : []),
  ];
  return [
    ...entryPoints.map(
      (file) => `Pi loads only ${file} from its folder, and so not the guard. Move it into a subfolder.`,
    ),
    ...excluding.map((file) => `${file} keeps Pi from loading the guard. Remove that entry.`),
  ];
}

/** Not `require`, which would take the file for an ES module in a project whose package.json says so. */
export function probe({ agent, install }: AgentSetup): Launch {
  const script = `const it = {};
    new Function("module", "require", require("node:fs").readFileSync(process.argv[1], "utf8"))(it, require);
    it.exports.probe();`;
  return { program: install.node, args: ["-e", script, path.join(agent.dir, EXTENSION)] };
}

/** In this mode Pi loads what a session would, and ends with its input. No model is asked. */
export function unguarded({ agent, install }: AgentSetup): string | undefined {
  const env = { ...install.env, PI_OFFLINE: "1" };
  const input = '{"type":"get_commands"}\n';
  const options = {
    cwd: agent.dir,
    env: { ...env, AIPASS_PROBE: "1" },
    input,
    encoding: "utf8",
    timeout: 30_000,
  } as const;
  const { stderr } = spawnProgramSync("pi", ["--mode", "rpc", "--no-session"], options);
  if (stderr?.includes("aipass is loaded")) return undefined;
  return `A plain \`pi\` has no guard or sandbox until you trust its folder: open \`pi\` there and answer yes. Runs and \`aipass run @${agent.name}\` always have them.`;
}
