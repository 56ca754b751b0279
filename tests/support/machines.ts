// One team in three roots, over a real nats-server on loopback.
import { spawn } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { expect } from "vitest";
import { library, scratch, teamAt } from "./team";

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await new Promise((resolve) => server.on("listening", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function natsServer(dir, ...flags) {
  const [port, store] = [await freePort(), path.join(dir, "nats")];
  let child = null;
  const server = {
    url: `nats://127.0.0.1:${port}`,
    store,
    start() {
      const args = ["-js", "-a", "127.0.0.1", "-p", String(port), "-sd", store, ...flags];
      child = spawn("nats-server", args, {
        env: { PATH: `${process.env.PATH}:/usr/sbin` },
        stdio: ["ignore", "ignore", "pipe"],
      });
      let log = "";
      return new Promise((resolve, reject) => {
        child.on("error", reject).on("exit", () => reject(new Error(`nats-server ended: ${log}`)));
        child.stderr.on("data", (text) => {
          log += text;
          if (log.includes("Server is ready")) resolve();
        });
      });
    },
    kill() {
      child.kill("SIGKILL");
      return new Promise((resolve) => child.on("exit", resolve));
    },
  };
  await server.start();
  return server;
}

export const stateOn = async (t, machine) =>
  (await t.as("operator").machine.list()).find(({ name }) => name === machine)?.state;

/** What `git pull` does for team.json. */
export function pull(t, home) {
  t.put(".aipass/team.json", home.read(".aipass/team.json"));
}

export async function joinAs(dir, name, home, access) {
  const t = teamAt(path.join(dir, name, "shop"));
  pull(t, home);
  const { request } = await t.as("operator").machine.join(name, access);
  await t.as("operator").config.accept();
  await home.as("operator").machine.approve(request);
  await expect.poll(() => stateOn(home, name)).toBe("online");
  return t;
}

/** api is on the laptop, which is the home machine; web on build; db on lab. */
export async function threeMachines(settings = {}, others = ["build", "lab"]) {
  const dir = scratch();
  const nats = await natsServer(dir);
  const laptop = teamAt(path.join(dir, "laptop", "shop"));
  await library().initTeam({ cwd: laptop.root, env: laptop.env });
  const operator = laptop.as("operator");
  await operator.machine.home("laptop", { url: nats.url });
  for (const [name, host] of Object.entries({ api: undefined, web: "build", db: "lab" })) {
    await operator.agent.add(name, {
      host,
      ...(settings[name]?.command ? {} : { runtime: "none" }),
      ...settings[name],
    });
  }
  const machines = { laptop };
  for (const name of others) machines[name] = await joinAs(dir, name, laptop);
  for (const t of Object.values(machines))
    for (const name of Object.keys(machines)) await expect.poll(() => stateOn(t, name)).toBe("online");
  return { dir, nats, ...machines };
}

export const subjects = (t, who) =>
  t
    .files(who)
    .map((file) =>
      JSON.parse(/^subject: (.*)$/m.exec(fs.readFileSync(t.at(".aipass/mail", who, "new", file), "utf8"))[1]),
    );

export async function drained(...machines) {
  for (const t of machines) {
    const backlog = async () =>
      (await t.as("operator").machine.list()).reduce((n, { backlog }) => n + backlog.waiting + backlog.relayed, 0);
    await expect.poll(backlog, { timeout: 120_000 }).toBe(0);
  }
}

export async function expectSound(...machines) {
  for (const t of machines) expect((await t.as("operator").verify({ full: true })).problems).toEqual([]);
}
