// What differs between Linux, macOS and Windows. The guard and the hooks load this, so it loads the rest on demand.

import fs from "node:fs";
import path from "node:path";
import { quietly } from "./errors";

type Env = Record<string, string | undefined>;

export const isLinux: boolean = process.platform === "linux";
export const isWindows: boolean = process.platform === "win32";

/** Ends every refusal of what doesn't work on Windows. */
export const USE_WSL = "Use WSL (https://learn.microsoft.com/windows/wsl/install)";

export interface ProcessFacts {
  pid: number;
  parent: number;
  /** 0 on Windows, which has no groups. */
  group: number;
  isZombie: boolean;
  /** Clock ticks on Linux, a date on macOS, and milliseconds since 1970 on Windows. */
  started: string;
  /** Its program's name. In a list of all processes, its environment instead, where the system shows that. */
  text: string;
}

const readProc = (name: string): string => quietly(() => fs.readFileSync(`/proc/${name}`, "latin1")) ?? "";

function outputOf(program: string, args: string[]): string {
  const { execFileSync } = require("node:child_process") as typeof import("node:child_process");
  // `ps` writes dates in the zone and language of its environment.
  const env = isWindows ? process.env : { TZ: "UTC" };
  const options = { env, stdio: "pipe", windowsHide: true, timeout: 20_000, maxBuffer: 1 << 28 } as const;
  return quietly(() => execFileSync(program, args, options).toString()) ?? "";
}

/** By its whole path, since Windows looks in the current folder first. */
export const windowsTool = (name: string): string =>
  path.join(process.env.SYSTEMROOT ?? "C:\\Windows", "System32", name);

function fromProc(only?: number): ProcessFacts[] {
  return (only ? [only] : fs.readdirSync("/proc").map(Number).filter(Number.isInteger)).flatMap((pid) => {
    const [, name, rest] = /^\d+ \((.*)\) (.*)/s.exec(readProc(`${pid}/stat`)) ?? [];
    if (!rest) return [];
    const [state, parent, group, ...more] = rest.split(" ");
    const text = only ? (name ?? "") : readProc(`${pid}/environ`);
    return {
      pid,
      parent: Number(parent),
      group: Number(group),
      isZombie: state === "Z",
      started: more[16] ?? "",
      text,
    };
  });
}

function fromPs(only?: number): string {
  const columns = ["pid", "ppid", "pgid", "state", "lstart", only ? "ucomm" : "command"];
  return outputOf("/bin/ps", [
    ...(only ? ["-p", `${only}`] : ["-A", "-E"]),
    "-ww",
    ...columns.flatMap((it) => ["-o", `${it}=`]),
  ]);
}

/** In the columns of `ps`. */
function fromPowerShell(only?: number): string {
  const list = `Get-CimInstance Win32_Process${only ? ` -Filter 'ProcessId=${only}'` : ""} | Where-Object CreationDate`;
  const row =
    "'{0} {1} 0 R {2}' -f $_.ProcessId, $_.ParentProcessId, [long]($_.CreationDate.ToFileTimeUtc() / 10000 - 11644473600000)";
  const args = ["-NoProfile", "-NonInteractive", "-Command", `${list} | ForEach-Object { ${row} }`];
  return outputOf(windowsTool("WindowsPowerShell\\v1.0\\powershell.exe"), args);
}

/** One process, or all. Empty where they can't be seen, as in a sandbox on macOS. */
export function processes(only?: number): ProcessFacts[] {
  if (isLinux) return fromProc(only);
  const rows = (isWindows ? fromPowerShell : fromPs)(only).matchAll(
    /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\d+|\w{3} \w{3} +\d+ [\d:]{8} \d{4})(.*)/gm,
  );
  return [...rows].map(([, pid, parent, group, state = "", started = "", text = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    isZombie: state.startsWith("Z"),
    started,
    text: text.trim(),
  }));
}

/** Where pids mean the same. Only Linux has more than one such place; elsewhere a start time also tells boots apart. */
export function pidSpace(): { boot: string; space: string } {
  const boot = isLinux ? readProc("sys/kernel/random/boot_id").trim() : "";
  return { boot, space: (boot && quietly(() => fs.readlinkSync("/proc/self/ns/pid"))) || "" };
}

/** Windows has no groups and no signals, so there a group is ended at once, as its leader and all below that. */
export function kill(pid: number, name: NodeJS.Signals): void {
  if (isWindows && pid < 0) outputOf(windowsTool("taskkill.exe"), ["/PID", `${-pid}`, "/T", "/F"]);
  else process.kill(pid, name);
}

/** Windows ignores the case of a variable's name, and spells PATH `Path`. */
export const envName = (name: string): string => (isWindows ? name.toUpperCase() : name);

/** With one spelling of each name. The last value wins. */
export function plainEnv<T extends Env>(env: T): T {
  return isWindows ? (Object.fromEntries(Object.entries(env).map(([name, it]) => [envName(name), it])) as T) : env;
}

/** On Windows, a path as Git Bash means it: `/c/work` is `C:\work`, and `/tmp` is the user's temporary folder. */
export function nativePath(typed: string): string {
  if (!isWindows) return typed;
  return typed
    .replace(/^\/([a-z])(?:\/|$)/i, (_, drive: string) => `${drive.toUpperCase()}:/`)
    .replace(/^\/tmp(?=\/|$)/, (same) => process.env.TEMP ?? same)
    .replaceAll("/", "\\");
}

/** A path for a line of a POSIX shell. */
export const shellPath = (file: string): string => (isWindows ? file.replaceAll("\\", "/") : file);

/** A folder for that shell's PATH, where a drive's colon would split it. */
export const shellSearchPath = (dir: string): string =>
  shellPath(dir).replace(/^([a-z]):/i, (_, drive: string) => `/${drive.toLowerCase()}`);
