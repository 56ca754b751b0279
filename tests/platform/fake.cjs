// Preloaded, it makes Linux look like FAKE_PLATFORM to Node: no /proc, and that system's ways with processes.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const Module = require("node:module");
const os = require("node:os");
const path = require("node:path");

const { FAKE_PLATFORM, FAKE_DRIVE } = process.env;
Object.defineProperty(process, "platform", { value: FAKE_PLATFORM });
// A Mac takes a new name from each network.
os.hostname = () => `mac-${process.pid}`;

const onLinux = (file) =>
  typeof file !== "string"
    ? file
    : FAKE_DRIVE && /^C:/i.test(file)
      ? file.slice(2).replaceAll("\\", "/")
      : file.replace(/^\/proc\b/, "/no-proc");
for (const name of Object.keys(fs).filter((it) => it.endsWith("Sync"))) {
  const real = fs[name];
  fs[name] = Object.assign((file, ...rest) => real(onLinux(file), ...rest), real);
}

if (FAKE_PLATFORM === "darwin") {
  const { execFileSync } = childProcess;
  // The one flag that Linux's `ps` spells otherwise.
  childProcess.execFileSync = (file, args, options) =>
    execFileSync(file, file === "/bin/ps" ? args.map((it) => (it === "-E" ? "e" : it)) : args, options);
} else {
  const { kill } = process;
  // There are no groups, and every signal kills.
  const spared = path.join(process.env.SYSTEMROOT, "spared");
  const isSpared = (pid) => fs.existsSync(spared) && Number(fs.readFileSync(spared)) === pid;
  process.kill = (pid, signal) => kill(pid < 0 ? 2 ** 30 : pid, signal === 0 || isSpared(pid) ? 0 : "SIGKILL");
  process.env.comspec = path.join(process.env.SYSTEMROOT, "System32/cmd.exe");
}

// With this, the bundles also see Windows' paths, and C:\ is the root of the disk.
if (FAKE_DRIVE) {
  const load = Module._load;
  const bin = require(process.argv[1]);
  const { compile } = bin.read("guard");
  Module._load = (name, ...rest) => (name === "node:path" ? path.win32 : load(name, ...rest));
  bin.run(compile()).main(process.argv.slice(3));
  process.exit();
}
