import path from "node:path";
import { againstNode, bin, withTeam } from "./support.mjs";

const COMMAND = "mkdir -p build && npm test 2>&1 | tee build/test.log && sed -i 's/a/b/' src/*.ts && git add src";

export default () =>
  withTeam(["api", "web"], (team) => {
    const cwd = team.dirOf("api");
    const env = { ...team.env, CLAUDE_PID: String(process.pid) };
    const hook = (verb, payload) => () =>
      team.time([bin, verb, "--agent", "api", "--team", team.root], {
        env,
        input: JSON.stringify({ session_id: "bench", cwd, ...payload }),
      });
    const guard = (tool_name, tool_input) => hook("guard", { hook_event_name: "PreToolUse", tool_name, tool_input });
    againstNode(team, [
      { name: "Guard, a Bash line", target: 1.4, run: guard("Bash", { command: COMMAND }) },
      { name: "Guard, a Write", run: guard("Write", { file_path: path.join(cwd, "a.ts") }) },
      { name: "Hook, no new mail", target: 1.3, run: hook("hook", { hook_event_name: "PostToolBatch" }) },
      {
        name: "aipass email, to delivered",
        target: 1.7,
        run: () => team.time([bin, "email", "@web", "Subject", "Body"], { cwd }),
      },
    ]);
  });
