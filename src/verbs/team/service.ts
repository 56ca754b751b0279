// A user's service that starts the writer when the machine does, so that work goes on after a reboot.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { refuse } from "../../base/errors";
import { lstatIfExists, removeFile, writeMakingDirs } from "../../base/files";
import { oneLine, shellWord } from "../../base/text";
import type { Caller } from "../../client/caller";
import { binOf, findProgram, readInstall } from "../../team/install";
import { checkNotCopy } from "../../team/place";

interface Service {
  file: string;
  /** A link to the file, by which the manager starts it unasked. */
  link?: string;
  text(command: string[]): string;
  /** Commands that start it now, and that stop it. */
  start: string[][];
  stop: string[];
  /** What lets it start before its user has logged in. */
  atBoot?: string[];
}

/** By the team's place alone, since a team can be renamed. */
function nameOf({ team }: Caller): string {
  return `aipass-${createHash("sha256").update(team.root).digest("hex").slice(0, 12)}`;
}

function systemd(caller: Caller, home: string): Service {
  const { team, env } = caller;
  const unit = `${nameOf(caller)}.service`;
  const dir = path.join(env.XDG_CONFIG_HOME || path.join(home, ".config"), "systemd", "user");
  const word = (text: string): string => JSON.stringify(text).replaceAll("%", "%%");
  const manager = ["systemctl", "--user"];
  return {
    file: path.join(dir, unit),
    link: path.join(dir, "default.target.wants", unit),
    text: ([program = "", ...args]) => `[Unit]
Description=The aipass writer of team ${team.config.name}

[Service]
WorkingDirectory=${team.root.replaceAll("%", "%%")}
ExecStart=${[word(program), ...args.map((it) => word(it).replaceAll("$", () => "$$"))].join(" ")}
Restart=on-failure
RestartSec=5
# Runs go on while the writer restarts.
KillMode=process

[Install]
WantedBy=default.target
`,
    start: [
      [...manager, "daemon-reload"],
      [...manager, "restart", unit],
    ],
    stop: [...manager, "stop", unit],
    atBoot: ["loginctl", "--no-ask-password", "enable-linger"],
  };
}

function launchd(caller: Caller, home: string): Service {
  const label = nameOf(caller);
  const file = path.join(home, "Library", "LaunchAgents", `${label}.plist`);
  const domain = `gui/${process.getuid?.()}`;
  const string = (text: string): string =>
    `<string>${text.replace(/[&<>]/g, (it) => `&#${it.charCodeAt(0)};`)}</string>`;
  return {
    file,
    text: (command) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(label)}
  <key>WorkingDirectory</key>${string(caller.team.root)}
  <key>ProgramArguments</key><array>${command.map(string).join("")}</array>
  <key>StandardErrorPath</key>${string(caller.team.paths.writerLog)}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
`,
    start: [["launchctl", "bootstrap", domain, file]],
    stop: ["launchctl", "bootout", `${domain}/${label}`],
  };
}

function serviceOf(caller: Caller): Service | undefined {
  const make = { linux: systemd, darwin: launchd }[process.platform as string];
  return caller.env.HOME ? make?.(caller, caller.env.HOME) : undefined;
}

/** Returns why it failed. */
function failureOf({ env }: Caller, [name = "", ...args]: string[]): string | undefined {
  const program = findProgram(name, env);
  if (!program) return `${name} is not on the PATH`;
  const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
  const { status, stderr, error } = spawnSync(program, args, { env, encoding: "utf8", timeout: 30_000 });
  return status === 0
    ? undefined
    : `\`${[name, ...args].map(shellWord).join(" ")}\` failed: ${oneLine(stderr || String(error ?? status), 200)}`;
}

export interface InstalledService {
  file: string;
  /** Whether the service manager has started it. */
  started: boolean;
  /** What is left for the operator to do. */
  notes: string[];
}

export function installService(operator: Caller): InstalledService {
  const { team } = operator;
  checkNotCopy(team.root);
  const install = readInstall(team.paths);
  const service = serviceOf(operator) ?? refuse("A service needs systemd or launchd, and HOME. On Windows, use WSL.");
  if (/[\p{Cc}]|[\s\\]$/u.test(team.root)) refuse("A service's file can't hold the path of this team. Move the team.");
  const { file, link, atBoot } = service;
  if (fs.existsSync(file)) failureOf(operator, service.stop);
  writeMakingDirs(file, service.text([install.node, binOf(install), "writer", "run", "--replace"]));
  if (link && !lstatIfExists(link)) {
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.symlinkSync(file, link);
  }
  const failure = service.start.reduce<string | undefined>(
    (why, command) => why ?? failureOf(operator, command),
    undefined,
  );
  const late = !failure && atBoot && failureOf(operator, atBoot);
  const { env: names } = team.config;
  const notes = [
    failure && `It has not been started, and starts at your next login only if the service manager runs: ${failure}`,
    late && `It starts only once you log in, until \`loginctl enable-linger\` has been run: ${late}`,
    names.length > 0 &&
      `The service holds no secret, so its runs get ${oneLine(names.join(", "), 200)} only from the service manager: ${atBoot ? "set them in ~/.config/environment.d" : "use launchctl setenv"}.`,
  ];
  return { file, started: !failure, notes: notes.flatMap((note) => note || []) };
}

/** Gives the file that it removed. */
export function uninstallService(operator: Caller): { file: string | null } {
  const service = serviceOf(operator);
  if (!service || !fs.existsSync(service.file)) return { file: null };
  failureOf(operator, service.stop);
  for (const file of [service.link ?? [], service.file].flat()) removeFile(file);
  return { file: service.file };
}
