import path from "node:path";
import { fail } from "../../base/errors";
import { printable } from "../../base/text";
import type { Caller } from "../../client/caller";
import { startWriter, stopWriter } from "../../client/control";
import { liveHeartbeat } from "../../team/heartbeat";
import { builtEnv, PACKAGE_DIR, readInstall, writerScript } from "../../team/install";
import { teamInForce } from "../../team/team";
import * as field from "../fields";
import { defineGroup, defineVerb } from "../verb";
import { installService, uninstallService } from "./service";

/** Makes this process the writer, with the environment that a detached one would get. */
async function runWriter({ team, env }: Caller, { replace }: { replace?: boolean }): Promise<void> {
  const install = readInstall(team.paths);
  const { execFileSync } = require("node:child_process") as typeof import("node:child_process");
  const node = execFileSync(install.node, ["-p", "process.execPath"], { env: install.env, encoding: "utf8" }).trim();
  if (install.package !== PACKAGE_DIR || node !== process.execPath) {
    fail(`This team runs ${install.package} with ${node}. To use this install instead, run \`aipass init\`.`);
  }
  if (replace) await stopWriter(team);
  const running = liveHeartbeat(team.paths);
  if (running) fail(`A writer is already running (pid ${running.process.pid}). \`aipass writer stop\` ends it.`);
  const built = builtEnv(install, teamInForce(team.root)?.config.env ?? [], env);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, built);
  process.chdir(path.parse(team.root).root);
  (require(writerScript(install)) as typeof import("../../writer/main")).serve(team.root, true);
}

export const verbs = [
  defineGroup({
    name: "writer",
    section: "safety",
    about: "start, stop or run the process that delivers mail",
    examples: ["writer stop"],
  }),
  defineVerb({
    name: "writer start",
    access: "anyone",
    about: "start it in the background; commands also do so",
    examples: ["writer start"],
    run: startWriter,
    text: ({ started, pid }) => `Writer ${started ? "started" : "already running"} (pid ${pid}).`,
    method: true,
    page: {},
  }),
  defineVerb({
    name: "writer stop",
    access: "operator",
    about: "stop it",
    examples: ["writer stop"],
    run: ({ team }) => stopWriter(team),
    text: ({ stopped }) => (stopped ? `Writer stopped (pid ${stopped}).` : "No writer was running."),
    method: true,
  }),
  defineVerb({
    name: "writer run",
    access: "operator",
    about: "run it in the foreground, as for a service manager",
    examples: ["writer run"],
    input: { replace: field.toggle("--replace", "first stop a writer that is running") },
    run: runWriter,
    json: () => ({ pid: process.pid }),
  }),
  defineVerb({
    name: "writer install",
    access: "operator",
    about: "set up a user service, so that it starts again after a reboot",
    examples: ["writer install"],
    run: installService,
    text: ({ file, started }) => `Wrote ${printable(file)}.${started ? " The service is running." : ""}`,
    warnings: ({ notes }) => notes.map(printable),
    method: true,
  }),
  defineVerb({
    name: "writer uninstall",
    access: "operator",
    about: "stop that service, and remove it",
    examples: ["writer uninstall"],
    run: uninstallService,
    text: ({ file }) =>
      file ? `Removed ${printable(file)}. Commands start the writer as before.` : "This team has no service.",
    method: true,
  }),
];
