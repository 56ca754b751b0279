// The package managers of Python, Rust, Go and the system.
import path from "node:path";
import type { Call, Handler, Table } from "../shell/call";
import { isOneOf, parseOptions } from "../shell/options";
import { UNKNOWN } from "../touch";
import { holds, nearest } from "./node-packages";
import { runPackage } from "./wrappers";

const SYSTEM = "/usr/local";

function inHome(call: Call, folder: string): string {
  return `${call.env("HOME") ?? "/home"}/${folder}`;
}

function projectOf(call: Call, manifest: string): string {
  return nearest(call, (dir) => holds(call, dir, manifest)) ?? ".";
}

/** Where the environment isn't named, an earlier call may have activated one. */
function pip(call: Call, args: string[], fallback: string = UNKNOWN): void {
  const valued =
    "t target prefix root d dest w wheel-dir r requirement e editable c i index-url p python o output-file";
  const options = parseOptions(args, { valued });
  const [verb] = options.operands;
  if (options.has("dry-run help")) return;
  if (isOneOf(verb, "download wheel")) call.fill(options.get("d dest w wheel-dir") ?? ".");
  if (verb === "compile") call.write(options.get("o output-file") ?? "");
  if (!isOneOf(verb, "install uninstall sync")) return;
  const program = options.get("p python") ?? call.program;
  const isSystem = options.has("system break-system-packages") || call.shell.vars.has("SUDO_USER");
  const environment = program.includes("/") ? path.dirname(program) : (call.env("VIRTUAL_ENV") ?? fallback);
  const place = options.has("user") ? inHome(call, ".local") : isSystem ? SYSTEM : environment;
  call.write(options.get("t target prefix root") ?? place, { advice: "can use a virtual environment of your own." });
}

/** uv, poetry and pdm. */
const pythonProject: Handler = (outer) => {
  const valued = "C directory project package with python p group extra";
  const [verb = "", ...after] = outer.options({ valued, leading: true }).operands;
  const options = outer.options(valued);
  const call = outer.in(options.get("C directory"));
  const project = projectOf(call.in(options.get("project")), "pyproject.toml");
  const [, first, second] = options.operands;
  if (verb === "run") call.run(parseOptions(after, { valued, leading: true }).operands);
  else if (verb === "pip") pip(call, after, ".venv");
  else if (verb === "tool" && first === "run") runPackage(call, after.slice(1));
  else if (options.has("dry-run check help")) return;
  else if (isOneOf(verb, "tool python self") && isOneOf(first, "install uninstall upgrade update add") && second) {
    call.write(inHome(call, ".local"));
  } else if (isOneOf(verb, "init new venv")) call.fill(first ?? (verb === "venv" ? ".venv" : "."));
  else if (isOneOf(verb, "add remove"))
    call.write(`${packageDir(call, options.get("package")) ?? project}/pyproject.toml`);
  else if (isOneOf(verb, "sync install")) call.write(`${project}/.venv`);
  else if (isOneOf(verb, "lock update")) call.write(`${project}/${call.name}.lock`);
};

/** A workspace's member is known only if an agent has its name. */
function packageDir(call: Call, name: string | undefined): string | undefined {
  if (name === undefined) return undefined;
  const agents = [...call.scene.setting.team.agents.values()];
  return agents.find((agent) => agent.name === name || path.basename(agent.dir) === name)?.dir ?? UNKNOWN;
}

const cargo: Handler = (call) => {
  const options = call.options("manifest-path target-dir root p package F features path git C bin name");
  const [verb, first] = options.operands.filter((it) => !it.startsWith("+"));
  const manifest = options.get("manifest-path");
  const here = manifest ? path.dirname(manifest) : projectOf(call.in(options.get("C")), "Cargo.toml");
  const project = packageDir(call, options.get("p package")) ?? here;
  if (options.has("dry-run help list") || call.args.includes("--check")) return;
  call.fill(options.get("target-dir"));
  if (isOneOf(verb, "install uninstall")) call.write(options.get("root") ?? inHome(call, ".cargo/bin"));
  else if (isOneOf(verb, "new init")) call.fill(first ?? ".");
  else if (isOneOf(verb, "add remove rm")) call.write(`${project}/Cargo.toml`);
  else if (verb === "update") call.write(`${here}/Cargo.lock`);
  else if (isOneOf(verb, "fmt fix") || options.has("fix")) call.write(project, { deep: true });
  else if (isOneOf(verb, "build b clean") && !options.has("target-dir")) call.write(`${here}/target`);
  else call.opaque();
};

const go: Handler = (outer) => {
  const options = outer.options({ valued: "C o coverprofile cpuprofile tags ldflags run", words: true });
  const call = outer.in(options.get("C"));
  const [verb, ...rest] = options.operands;
  for (const file of options.all("o coverprofile cpuprofile")) call.write(file);
  if (verb === "install") call.write(call.env("GOBIN") ?? inHome(call, "go/bin"));
  else if (verb === "mod" && rest[0] === "init") call.keep(call.write("go.mod"));
  else if (verb === "get" || (verb === "mod" && isOneOf(rest[0], "tidy edit vendor"))) {
    call.write(`${projectOf(call, "go.mod")}/go.mod`);
  } else if (verb === "fmt") {
    for (const dir of rest.length ? rest : ["."]) call.write(dir.replace(/\/\.\.\.$/, ""), { deep: true });
  } else call.opaque();
};

const system: Handler = (call) => {
  const options = call.options();
  const changes = isOneOf(options.operands[0], "install uninstall reinstall add del remove purge upgrade update");
  if (call.name === "pipx" && call.args[0] === "run") runPackage(call, call.args.slice(1));
  else if (changes && !options.has("s simulate dry-run")) call.write(SYSTEM);
};

export function packageCommands(): Table {
  return {
    pip: (call) => pip(call, call.args),
    "uv poetry pdm": pythonProject,
    "venv virtualenv": (call) => call.fill(call.options("p python prompt").operands[0]),
    cargo,
    go,
    "apt apt-get dnf yum apk brew snap gem pipx": system,
    "bundle composer": (call) => {
      if (call.args[0] === "exec") call.run(call.args.slice(1));
      else if (isOneOf(call.args[0], "install add require remove update")) call.fill(".");
    },
  };
}
