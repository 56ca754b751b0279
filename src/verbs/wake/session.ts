import { fail, refuse } from "../../base/errors";
import { spawnProgram } from "../../base/programs";
import type { Caller } from "../../client/caller";
import { ping } from "../../client/link";
import { runtimeOf } from "../../runtimes";
import { installHooks } from "../../runtimes/wiring";
import { sandboxesSessions, setUpArgs } from "../../sandbox/machine";
import { prepareConfinement } from "../../sandbox/prepare";
import { renewProtectedFiles } from "../../sandbox/protected-files";
import { readBoard } from "../../team/bell";
import { requireSetUp, sessionEnv } from "../../team/install";
import { checkNotCopy } from "../../team/place";
import { noteEnd, notePresence } from "../../team/presence";
import { agentNamed } from "../../team/team";

/** Opens an agent's runtime in this terminal, and gives its exit code. */
export async function openSession(operator: Caller, address: string, extra: string[]): Promise<number> {
  const { team, env } = operator;
  checkNotCopy(team.root);
  const agent = agentNamed(team, address);
  const runtime =
    runtimeOf(agent) ?? refuse(`${agent.name} has no runtime. Give it one with \`aipass agent set --runtime\`.`);
  await ping(operator);
  if (readBoard(team.paths).runs[agent.name])
    refuse(`A run of ${agent.name} is under way. Wait, or end it with \`aipass stop @${agent.name}\`.`);
  const setup = { team, agent, install: requireSetUp(team.paths) };
  if (agent.sandbox) prepareConfinement(setup);
  if (sandboxesSessions(setup)) renewProtectedFiles(setup);
  installHooks(setup);
  const [obstacle] = runtime.obstacles(setup);
  if (obstacle) refuse(`${agent.name} can't be opened: ${obstacle}`);
  const launch = runtime.interactive(setup);
  const { spawnSync } = await import("node:child_process");
  const setUp = setUpArgs(setup);
  if (setUp) spawnSync(setup.install.node, setUp, { env, stdio: ["ignore", 2, 2] });
  // With no hooks to say that it is open, a dispatch would start a second one.
  if (!runtime.wiring(setup).length) notePresence(team.paths, agent.name, process.pid, { id: "", activity: "working" });
  // Ctrl-C is the client's to handle.
  process.on("SIGINT", () => {});
  const options = {
    cwd: agent.dir,
    env: { ...env, ...sessionEnv(team, agent.name, env), ...launch.env },
    stdio: "inherit",
  } as const;
  return new Promise<number>((resolve, failed) => {
    spawnProgram(launch.program, [...launch.args, ...extra], options)
      .on("exit", (code) => resolve(code ?? 1))
      .on("error", failed);
  })
    .catch(() => fail(`${launch.program} is not on the PATH. Install it.`))
    .finally(() => noteEnd(team.paths, agent.name, process.pid));
}
