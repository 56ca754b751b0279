import { fail } from "../../base/errors";
import { isWindows } from "../../base/platform";
import { sandboxesSessions, sandboxObstacle, wrapperArgs } from "../../sandbox/machine";
import type { AgentSetup } from "../../sandbox/policy";
import type { Launch, Runtime } from "../runtime";

/** EX_TEMPFAIL: the command asks to be tried again. */
const TRY_AGAIN = 75;

function shell(setup: AgentSetup, confined: boolean): Launch {
  const line = setup.agent.command ?? fail("it has no command");
  if (confined) return { program: setup.install.node, args: [...wrapperArgs(setup, "/bin/sh"), line] };
  return isWindows
    ? { program: "cmd.exe", args: ["/d", "/s", "/c", `"${line}"`] }
    : { program: "/bin/sh", args: ["-c", line] };
}

export const command: Runtime = {
  wiring: () => [],
  obstacles: () => [],
  runObstacle: ({ agent }) =>
    agent.command ? undefined : "it has no command, or that waits for `aipass config accept`",
  caveats: ({ agent }) => [
    agent.trust === "sandbox"
      ? "A command runs in the sandbox. If it calls a model, give it --domains and --reads. Its turns and spend are not counted."
      : `Under the trust ${agent.trust} a command runs with your rights: nothing confines it, and its turns and spend are not counted.`,
  ],
  noSandbox: ({ install }) => sandboxObstacle(install.env),
  interactive: (setup) => shell(setup, setup.agent.trust === "sandbox" && sandboxesSessions(setup)),
  headless: (setup, { prompt, trust }) => ({ ...shell(setup, trust === "sandbox"), env: { AIPASS_PROMPT: prompt } }),
  report: (lines, exit) => ({
    failure:
      exit === 0
        ? undefined
        : {
            reason: `its command ended with ${typeof exit === "number" ? `exit ${exit}` : exit}`,
            passing: exit === TRY_AGAIN,
          },
    lastWords: lines.slice(-20).join("\n").slice(-4000),
    tokens: 0,
    turns: 0,
  }),
};
