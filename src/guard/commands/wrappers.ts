// Commands that run another command.

import type { Call, Handler, Table } from "../shell/call";
import { parseOptions } from "../shell/options";
import { assign, type Shell } from "../shell/state";

/** Takes the leading `NAME=value` words, and runs the rest. */
function runWith(call: Call, words: string[], shell: Shell): void {
  const at = words.findIndex((word) => !/^\w+=/.test(word));
  for (const word of at < 0 ? words : words.slice(0, at)) {
    assign(shell, word.slice(0, word.indexOf("=")), [word.slice(word.indexOf("=") + 1)]);
  }
  if (at >= 0) call.run(words.slice(at), { ...shell, functions: new Map() });
}

/** A clean environment is ordinary for a build. It matters only if aipass then runs without its pin. */
function cleaned(shell: Shell): Shell {
  return { ...shell, vars: new Map(shell.vars).set("AIPASS_AGENT", []).set("AIPASS_TEAM", []) };
}

/** `skip` is how many operands come before the command. */
function wrapper(valued = "", skip = 0): Handler {
  return (call) => runWith(call, call.options({ valued, leading: true }).operands.slice(skip), { ...call.shell });
}

const env: Handler = (call) => {
  const options = call.options({ valued: "u unset C chdir S split-string", leading: true });
  const { shell } = call.in(options.get("C chdir"));
  for (const name of options.all("u unset")) assign(shell, name, []);
  const words = [...options.all("S split-string").flatMap((it) => it.split(/\s+/)), ...options.operands];
  const isClean = options.has("i ignore-environment") || words[0] === "-";
  runWith(call, words.slice(words[0] === "-" ? 1 : 0), isClean ? cleaned(shell) : shell);
};

const sudo: Handler = (call) => {
  const options = call.options({ valued: "u user g group C D chdir h p", leading: true });
  const { shell } = call.in(options.get("D chdir"));
  assign(shell, "SUDO_USER", ["root"]);
  runWith(call, options.operands, options.has("E preserve-env") ? shell : cleaned(shell));
};

/** `npx` and its like: the package's name is the program's, less its scope and version. */
export function runPackage(call: Call, args: string[]): void {
  const options = parseOptions(args, { valued: "p package c call from with python", leading: true });
  const [name = "", ...rest] = options.operands;
  const line = options.get("c call");
  if (line) call.script(line);
  else if (name) call.run([name.replace(/(?<=.)(@|==)[^/]*$/, ""), ...rest]);
}

export function wrappers(): Table {
  return {
    env,
    "sudo doas": sudo,
    "noglob nocorrect nohup setsid busybox unbuffer chronic caffeinate cross-env shx corepack": wrapper(),
    "nice ionice stdbuf": wrapper("n adjustment c i o e"),
    "timeout gtimeout": wrapper("s signal k kill-after", 1),
    "taskset chrt repeat": wrapper("", 1),
    "xvfb-run dotenv": wrapper("e n s"),
    "time strace": (call) => {
      const options = call.options({ valued: "o output f format e", leading: true });
      for (const file of options.all("o output")) call.write(file);
      call.run(options.operands);
    },
    "command builtin exec": (call) => {
      const options = call.options({ valued: "a", leading: true });
      const { shell } = call;
      if (options.has("v V")) return call.run(["which", ...options.operands]);
      if (call.name === "exec") return call.run(options.operands, options.has("c") ? cleaned(shell) : undefined);
      const { functions } = shell;
      shell.functions = new Map();
      call.run(options.operands, shell);
      shell.functions = functions;
    },
    flock: (call) => {
      const [lock = "", ...argv] = call.options({ valued: "w timeout E", leading: true }).operands;
      if (argv.length && call.kind(lock) === "none") call.write(lock);
      call.run(argv[0] === "-c" ? ["sh", ...argv] : argv);
    },
    watch: (call) => call.script(call.options({ valued: "n interval", leading: true }).operands.join(" ")),
    "su script": (call) => {
      const options = call.options("c command");
      if (call.name === "script") call.write(options.operands[0] ?? "typescript");
      call.script(options.get("c command") ?? "", call.name === "su" ? cleaned(call.shell) : undefined);
    },
    concurrently: (call) => {
      for (const line of call.options("n names c p s").operands) call.script(line);
    },
    "npx pnpx bunx uvx": (call) => runPackage(call, call.args),
  };
}
