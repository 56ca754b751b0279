import path from "node:path";
import { readIfExists } from "../../base/files";
import type { Tree } from "../../base/tree";
import { insistsOnSandbox } from "../../sandbox/machine";
import type { AgentSetup } from "../../sandbox/policy";
import { topOf } from "../../team/checkout";
import type { Session } from "../../team/presence";
import type { Launch, RunPlan } from "../runtime";
import { noSandbox } from "./asking";
import { withHooks } from "./hook-hashes";
import { NO_SANDBOX, sandboxSettings } from "./sandbox";
import { CONFIG, hooksOf, memberSettings } from "./settings";
import { overrides } from "./toml";

export function interactive(setup: AgentSetup): Launch {
  const confined = insistsOnSandbox(setup) || (setup.agent.sandbox && !noSandbox(setup));
  const settings = { ...memberSettings(setup, process.env), ...(confined ? sandboxSettings(setup) : {}) };
  return { program: "codex", args: ["--no-daemon", ...overrides(withHooks(setup, settings, hooksOf(setup)))] };
}

/** Off, unless the project's own settings turn it on. */
function webSearchOf({ team }: AgentSetup): string {
  const config = readIfExists(path.join(topOf(team.root), CONFIG))?.toString() ?? "";
  return /^web_search\s*=\s*["'](\w+)["']/m.exec(config.split(/^\[/m)[0] ?? "")?.[1] ?? "disabled";
}

export function sandboxed(setup: AgentSetup, line: string): Launch {
  return {
    program: "codex",
    args: ["sandbox", ...overrides(sandboxSettings(setup)), "-P", "aipass", "--", "/bin/sh", "-c", line],
  };
}

export function headless(setup: AgentSetup, { trust, prompt, resumes }: RunPlan): Launch {
  const confined = trust === "sandbox" || (trust === "listed" && !noSandbox(setup));
  const settings: Tree = {
    ...memberSettings(setup, setup.install.env),
    ...(confined ? sandboxSettings(setup) : NO_SANDBOX),
    approval_policy: "never",
    web_search: trust === "bypass" ? undefined : webSearchOf(setup),
    model: setup.agent.model,
  };
  const args = [
    ...["exec", "--json", "--skip-git-repo-check"],
    // A command that the user once approved for good would run outside the sandbox.
    ...(confined ? ["--ignore-rules"] : []),
    ...overrides(withHooks(setup, settings, hooksOf(setup, trust === "listed"))),
    ...(resumes ? ["resume", resumes] : []),
    prompt,
  ];
  return { program: "codex", args };
}

/** The prompt's hook adds the notice. */
export function ring(_: AgentSetup, { id }: Session): Launch {
  const message = "[aipass] You were woken by mail. `aipass inbox` lists it.";
  return { program: "codex", args: ["queue", `--thread=${id}`, "--message", message] };
}
