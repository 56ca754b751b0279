import type { Tree } from "../../base/tree";
import type { Session } from "../../team/presence";
import type { Launch, RunPlan, Seat } from "../runtime";
import { noSandbox } from "./asking";
import { sandboxSettings } from "./sandbox";
import { hooksOf, memberSettings } from "./settings";
import { overrides } from "./toml";
import { withHooks } from "./trust";

export function interactive(seat: Seat): Launch {
  const settings = { ...memberSettings(seat, process.env), ...(seat.agent.sandbox ? sandboxSettings(seat) : {}) };
  return { program: "codex", args: ["--no-daemon", ...overrides(withHooks(seat, settings, hooksOf(seat)))] };
}

export function headless(seat: Seat, { trust, prompt, resumes }: RunPlan): Launch {
  const confined = trust === "sandbox" || (trust === "listed" && !noSandbox(seat));
  const settings: Tree = {
    ...memberSettings(seat, seat.install.env),
    ...(confined ? sandboxSettings(seat) : { default_permissions: ":danger-full-access" }),
    approval_policy: "never",
    web_search: trust === "bypass" ? undefined : "disabled",
    model: seat.agent.model,
  };
  const args = [
    ...["exec", "--json", "--skip-git-repo-check"],
    // A command that the user once approved for good would run outside the sandbox.
    ...(confined ? ["--ignore-rules"] : []),
    ...overrides(withHooks(seat, settings, hooksOf(seat, trust === "listed"))),
    ...(resumes ? ["resume", resumes] : []),
    prompt,
  ];
  return { program: "codex", args };
}

/** The prompt's hook adds the notice. */
export function ring(_: Seat, { id }: Session): Launch {
  const message = "[aipass] You were woken by mail. `aipass inbox` lists it.";
  return { program: "codex", args: ["queue", `--thread=${id}`, "--message", message] };
}
