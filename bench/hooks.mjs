import path from "node:path";
import { againstNode, bin, withTeam } from "./support.mjs";

const COMMAND = "mkdir -p build && npm test 2>&1 | tee build/test.log && sed -i 's/a/b/' src/*.ts && git add src";

const ROUNDS = 51;

export default () =>
  withTeam(["api", "web"], async (team) => {
    const cwd = team.dirOf("api");
    const env = { ...team.env, CLAUDE_PID: String(process.pid) };
    const hook = (verb, payload) => () =>
      team.time([bin, verb, "--agent", "api", "--team", team.root], {
        env,
        input: JSON.stringify({ session_id: "bench", cwd, ...payload }),
      });
    const guard = (tool_name, tool_input) => hook("guard", { hook_event_name: "PreToolUse", tool_name, tool_input });
    const [api, web] = [team.as("api"), team.as("web")];
    const mail = [];
    for (let i = 0; i < 4 * ROUNDS; i++)
      mail.push((await web.email({ to: "api", subject: "Subject", body: "Body" })).id);
    const [oldest, unread] = [mail[0], () => mail.pop()];
    await api.task.add("Title");
    // `ask` is left out, since it waits for a teammate.
    const everyday = [
      ["email", "@web", "Subject", "Body"],
      ["dispatch", "@web", "Subject", "Body"],
      ["bug", "@web", "Title", "--where", "a.ts"],
      ["reply", unread, "Body"],
      ["inbox"],
      ["view", unread],
      ["close", unread],
      ["wait"],
      ["thread", oldest],
      ["sent"],
      ["search", "Subject"],
      ["contacts"],
      ["whoami"],
      ["next"],
      ["task", "comment", "t1", "Text"],
      ["remember", "Note"],
    ];
    againstNode(
      team,
      [
        { name: "Guard, a Bash line", target: 1.4, run: guard("Bash", { command: COMMAND }) },
        { name: "Guard, a Write", run: guard("Write", { file_path: path.join(cwd, "a.ts") }) },
        { name: "Hook, no new mail", target: 1.3, run: hook("hook", { hook_event_name: "PostToolBatch" }) },
        ...everyday.map((args) => ({
          name: `aipass ${args.slice(0, args[0] === "task" ? 2 : 1).join(" ")}`,
          target: 1.7,
          run: () => team.time([bin, ...args.map((arg) => (typeof arg === "function" ? arg() : arg))], { cwd }),
        })),
      ],
      ROUNDS,
    );
  });
