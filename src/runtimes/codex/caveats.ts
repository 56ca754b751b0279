// What stands in Codex's way, and what it can't honour.

import { readIfExists } from "../../base/files";
import { confinementOf } from "../../sandbox/confinement";
import type { AgentSetup } from "../../sandbox/policy";
import { teamPath } from "../../team/team";
import { isOurHook } from "../hook-line";
import { priceOf } from "../prices";
import { listHooks, willRun } from "./asking";
import { canOpen } from "./sandbox";
import { CONFIG, hasUsersConfig } from "./settings";

const MANAGED = "/etc/codex/requirements.toml";

/** Asked often, so it only reads. Each launch asks Codex itself. */
export function managedObstacle(): string | undefined {
  const only = /^\s*allow_managed_hooks_only\s*=\s*true/m.test(readIfExists(MANAGED)?.toString() ?? "");
  return only ? `${MANAGED} allows only managed hooks` : undefined;
}

/** Not an obstacle, because runs and `aipass run` bring their own hooks. */
function untilGuarded(setup: AgentSetup): string | undefined {
  const found = listHooks(setup);
  const ours = typeof found === "string" ? [] : found.filter(({ command }) => isOurHook(command));
  if (!ours.length) return "you trust the project in Codex, and then its hooks";
  return ours.every(willRun) ? undefined : "you trust and enable its hooks in Codex's /hooks";
}

export function unguarded(setup: AgentSetup): string | undefined {
  const until = untilGuarded(setup);
  return (
    until &&
    `A plain \`codex\` has no guard or notices until ${until}. Runs and \`aipass run @${setup.agent.name}\` always have them.`
  );
}

export function caveats(setup: AgentSetup): string[] {
  const { team, agent } = setup;
  const run = `\`aipass run @${agent.name}\``;
  const files = confinementOf(setup).allowWrite.flatMap((it) => (canOpen(it) ? [] : teamPath(team.root, it)));
  const notes = [
    hasUsersConfig(setup) &&
      `Its ${CONFIG} is yours, so a plain \`codex\` lacks the team's sandbox, and could send mail as another. Use ${run}.`,
    agent.ports.length && "Codex's sandbox can't tell ports apart, so one in `ports` opens them all.",
    agent.model &&
      !priceOf(agent.model, team.config.prices) &&
      `${agent.model} has no price, so only the limits on tokens hold its spend. Add one to the setting prices.`,
    agent.trust === "sandbox" && "Codex's sandbox leaves /tmp writable, and protects an AGENTS.md only once it exists.",
    agent.trust !== "bypass" &&
      files.length &&
      `Codex's sandbox opens only folders with no [ ] * ? in their path, so a run can't write ${files.join(", ")}.`,
    agent.trust === "listed" &&
      "Codex reads files by commands, so list some, such as cat and ls. Listed commands run in its sandbox, if it has one.",
  ];
  return notes.flatMap((note) => note || []);
}
