import { fail } from "../../base/errors";
import type { AgentSetup, Launch, Runtime } from "../runtime";

/** EX_TEMPFAIL: the command asks to be tried again. */
const TRY_AGAIN = 75;

function shell({ agent }: AgentSetup): Launch {
  const line = agent.command ?? fail("it has no command");
  return process.platform === "win32"
    ? { program: "cmd.exe", args: ["/d", "/s", "/c", line] }
    : { program: "/bin/sh", args: ["-c", line] };
}

export const command: Runtime = {
  wiring: () => [],
  obstacles: () => [],
  runObstacle: ({ agent }) =>
    agent.command ? undefined : "it has no command, or that waits for `aipass config accept`",
  caveats: ({ agent }) => [
    `A command runs with your rights: no guard or sandbox confines it${agent.model ? ", it gets no model" : ""}, and its turns and spend are not counted.`,
  ],
  interactive: shell,
  headless: (setup, { prompt }) => ({ ...shell(setup), env: { AIPASS_PROMPT: prompt } }),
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
