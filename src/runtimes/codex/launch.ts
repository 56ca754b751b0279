import type { Tree } from "../../base/tree";
import type { Session } from "../../team/presence";
import type { AgentSetup, Launch, RunPlan } from "../runtime";
import { noSandbox } from "./asking";
import { withHooks } from "./hook-hashes";
import { sandboxSettings } from "./sandbox";
import { hooksOf, memberSettings } from "./settings";
import { overrides } from "./toml";

export function interactive(setup: AgentSetup): Launch {
  const settings = { ...memberSettings(setup, process.env), ...(setup.agent.sandbox ? sandboxSettings(setup) : {}) };
  return { program: "codex", args: ["--no-daemon", ...overrides(withHooks(setup, settings, hooksOf(setup)))] };
}

export function headless(setup: AgentSetup, { trust, prompt, resumes }: RunPlan): Launch {
  const confined = trust === "sandbox" || (trust === "listed" && !noSandbox(setup));
  const settings: Tree = {
    ...memberSettings(setup, setup.install.env),
    ...(confined ? sandboxSettings(setup) : { default_permissions: ":danger-full-access" }),
    approval_policy: "never",
    web_search: trust === "bypass" ? undefined : "disabled",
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
