// A team whose agent web is the pinned Pi, pointed at the scripted model.
import fs from "node:fs";
import { expect, onTestFinished } from "vitest";
import { teamWithClients } from "./clients";
import { kill, run } from "./team";

export const sh = (command) => ({ tool: "bash", input: { command } });
export const write = (path, content = "x") => ({ tool: "write", input: { path, content } });
export const times = (text, word) => text.split(word).length - 1;

/** Pi overwrites its command line, so it is known by the HOME that it was given. */
function processesAt(home) {
  return fs.readdirSync("/proc").flatMap((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/environ`, "latin1").split("\0").includes(`HOME=${home}`) ? Number(pid) : [];
    } catch {
      return [];
    }
  });
}

export async function setUpPi(t, model) {
  onTestFinished(() => processesAt(t.env.HOME).forEach((pid) => void kill(pid)));
  const cost = { input: 1, output: 10, cacheRead: 0, cacheWrite: 0 };
  const models = ["usual", "other"].map((id) => ({ id, cost }));
  const fake = { baseUrl: model.url, api: "anthropic-messages", apiKey: "dummy", models };
  t.put("../home/.pi/agent/models.json", JSON.stringify({ providers: { fake } }));
  const settings = {
    defaultProvider: "fake",
    defaultModel: "usual",
    enableInstallTelemetry: false,
    compaction: { keepRecentTokens: 1 },
  };
  t.put("../home/.pi/agent/settings.json", JSON.stringify(settings));
  t.env.PI_OFFLINE = "1";
  await t.json(["config", "set", "env", [...(await t.json(["config", "get", "env"])), "PI_OFFLINE"].join()]);
  for (const verb of ["stop", "start"]) await t.json(["writer", verb]);
}

export async function teamWithPi(files = {}) {
  const { t, model } = await teamWithClients(["api"], files);
  await setUpPi(t, model);
  await t.json(["agent", "add", "web", "--runtime", "pi"]);
  const trustProject = () => t.put("../home/.pi/agent/trust.json", JSON.stringify({ [t.root]: true }));

  /** A plain `pi -p` in web's directory. */
  const pi = async (steps) => {
    model.scripts.web = model.scripts.unknown = steps;
    const result = await run("pi", ["-p", "go"], { cwd: t.dirOf("web"), env: t.env });
    expect(result.code, result.stdout + result.stderr).toBe(0);
    expect(steps).toEqual([]);
  };
  /** Waits until that many runs have ended and nothing else is due. Oldest first. */
  const settled = async (count) => {
    const operator = t.as("operator");
    await expect
      .poll(async () => (await operator.runs()).filter(({ ended }) => ended).length, { timeout: 70_000, interval: 250 })
      .toBe(count);
    await expect
      .poll(async () => (await operator.status()).agents.filter(({ run, wakes }) => run || wakes))
      .toEqual([]);
    return (await operator.runs()).reverse();
  };
  return { t, model, pi, settled, trustProject };
}
