// `sandbox.js ROOT AGENT SHELL LINE` runs a line in that agent's sandbox. It never runs one outside.

import fs from "node:fs";
import { messageOf } from "../base/errors";
import { warn } from "../base/terminal";
import { requireSetUp } from "../team/install";
import { agentNamed, loadTeam } from "../team/team";
import { confinementOf, modelKeysAmong } from "./confinement";
import { NO_START } from "./machine";
import { preambleFile, prepareConfinement } from "./prepare";
import { runConfined } from "./run";

async function main([root = "", name = "", shell = "", line = ""]: string[]): Promise<number> {
  const team = loadTeam(root);
  const setup = { team, agent: agentNamed(team, name), install: requireSetUp(team.paths) };
  // A session that a person opens has keys that the team never named.
  for (const key of modelKeysAmong(Object.keys(process.env), setup.agent)) delete process.env[key];
  const file = preambleFile(team, setup.agent);
  if (!fs.existsSync(file)) prepareConfinement(setup);
  const how = {
    shell,
    line,
    preamble: fs.readFileSync(file, "utf8"),
    cwd: process.cwd(),
    temp: process.env.AIPASS_TEMP,
  };
  const { status, refused } = await runConfined(confinementOf(setup), { ...how, paths: team.paths, stdio: "inherit" });
  for (const said of refused) warn(said);
  return status;
}

main(process.argv.slice(2)).then(
  (status) => process.exit(status),
  (error) => {
    warn(`${NO_START}, so nothing was run: ${messageOf(error)}. Tell @operator.`);
    process.exit(1);
  },
);
