import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { liveHeartbeat } from "../../src/team/heartbeat";
import { teamPaths } from "../../src/team/paths";
import { write } from "../support/session";
import { AIPASS, emptyFolder, run } from "../support/team";
import { script } from "./fake";

function installNode(file) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.copyFileSync(process.execPath, file);
}

/** A team that was set up with a Node in that place, which was first on the PATH. */
async function teamWithNode(place) {
  const t = emptyFolder();
  const node = t.at(place);
  installNode(node);
  const env = { ...t.env, PATH: [t.at("node_modules/.bin"), path.dirname(node), t.env.PATH].join(":") };
  const command = ["--trust", "listed", "--command", 'echo "$PATH" > path; aipass close $AIPASS_MESSAGES'];
  for (const args of [["init"], ["agent", "add", "api"], ["agent", "add", "web", ...command], ["writer", "stop"]])
    expect((await run(node, [AIPASS, ...args], { cwd: t.root, env })).code).toBe(0);
  const plant = (file) => script(t.at(file), `#!/bin/sh\ntouch ${t.at("../planted")}`);
  plant("node_modules/.bin/node");
  return { t, plant, removeNode: () => fs.rmSync(path.dirname(node), { recursive: true }) };
}

test.each([
  ["../Cellar/node@22/%/bin/node", "22.1.0", "22.10.0_1"],
  ["../home/it's/.nvm/versions/node/v%/bin/node", "20.19.0", "24.0.0"],
  ["../fnm/node-versions/v%/installation/bin/node", "22.1.0", "20.20.0"],
])("the guard, the writer and runs outlast an upgrade in %s", async (layout, old, next) => {
  const place = (version) => layout.replace("%", version);
  const { t, plant, removeNode } = await teamWithNode(place(old));
  installNode(t.at(place(next)));
  for (const tooOld of ["8.17.0", "20.9.0", "21.7.0"]) plant(place(tooOld));
  removeNode();

  expect((await write(t, "api", "agents/api/x")).code).toBe(0);
  expect(await write(t, "api", "agents/web/x")).toMatchObject({ code: 2, stderr: expect.stringContaining("@web") });
  await t.json(["dispatch", "@web", "Work", "Now"]);
  await expect.poll(() => t.commits("close")).toHaveLength(1);
  expect(t.read("agents/web/path")).toContain(path.dirname(t.at(place(next))));
  // As its service starts it.
  const service = run(t.at(".aipass/audit/.git/aipass/node"), [AIPASS, "writer", "run", "--replace"], {
    cwd: t.root,
    env: t.env,
  });
  await expect.poll(() => liveHeartbeat(teamPaths(t.root))?.process.pid).toBe(service.child.pid);
  expect(fs.existsSync(t.at("../planted"))).toBe(false);
});

test.each([
  ["none is left", "../node/22.1.0/bin/node", "../elsewhere/node/24.0.0/bin/node"],
  ["it lay in the project", "tools/node/22.1.0/bin/node", "tools/node/24.0.0/bin/node"],
])("no other Node is run, and the guard refuses, if %s", async (_, place, other) => {
  const { t, plant, removeNode } = await teamWithNode(place);
  plant(other);
  removeNode();
  expect((await write(t, "api", "agents/api/x")).code).toBe(2);
  const { code, stderr } = await t.aipass(["writer", "start"]);
  expect([code > 0, stderr]).toEqual([true, expect.stringMatching(/is gone.*aipass init/)]);
  expect(fs.existsSync(t.at("../planted"))).toBe(false);
  await t.json(["init"]);
  expect((await write(t, "api", "agents/api/x")).code).toBe(0);
});
