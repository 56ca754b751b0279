// The extension as it lies in an agent's directory.

import fs from "node:fs";
import path from "node:path";
import { readIfExists } from "../../base/files";
import { valueAt } from "../../base/tree";
import { bellFile } from "../../team/bell";
import { binOf, commandsDir } from "../../team/install";
import type { AgentSetup, Launch } from "../runtime";
import { peekSettings } from "../settings-file";
import type { ExtensionSetup } from "./api";

/** In a folder of its own, because Pi skips whatever a .gitignore in `extensions` itself names. */
export const EXTENSION = ".pi/extensions/aipass/index.js";

export function extensionText({ team, agent, install }: AgentSetup, run?: ExtensionSetup["run"]): string {
  const setup: ExtensionSetup = {
    node: install.node,
    bin: binOf(install),
    agent: agent.name,
    team: team.root,
    commands: commandsDir(team.paths),
    bell: bellFile(team.paths, agent.name),
    help: `The aipass guard can't run. Operator: reinstall aipass-mail and run aipass init, or unhook it by deleting ${path.dirname(path.join(agent.dir, EXTENSION))}`,
    run,
  };
  return [
    `// Ties Pi to its aipass team, as @${agent.name}. aipass rewrites this file; \`aipass uninstall\` removes it.`,
    `const SETUP = ${JSON.stringify(setup, null, 2)};`,
    fs.readFileSync(path.join(install.package, "dist", "pi-extension.js"), "utf8"),
  ].join("\n");
}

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
