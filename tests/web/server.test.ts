import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { Access, LINK_MINUTES } from "../../src/web/access";
import { servePage } from "../support/page";
import { AIPASS, makeTeam } from "../support/team";

test("a request needs the token, this host and this origin; a link buys one token", async () => {
  const t = await makeTeam(["api"]);
  const { link, request, redeem, nextLink } = await servePage(t);
  const status = async (...args) => (await request(...args)).status;
  expect(link.hostname).toBe("127.0.0.1");
  expect([await status("GET", "/"), await status("GET", `/${link.search}`)]).toEqual([401, 200]);

  const code = link.searchParams.get("code");
  expect(await status("POST", "/api/open", { token: code, Origin: "https://example.test" })).toBe(403);
  expect(await status("POST", "/api/page/threads", { token: code })).toBe(401);
  const opened = await redeem(link);
  const { token } = JSON.parse(opened.text);
  expect(opened.headers["set-cookie"]).toBeUndefined();
  expect(opened.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  expect((await redeem(link)).status).toBe(401);

  const body = "{}";
  const refusals = [
    [{}, 401],
    [{ token: `${token}x` }, 401],
    [{ Cookie: `token=${token}` }, 401],
    [{ token, Origin: "https://example.test" }, 403],
    [{ token, Origin: "http://127.0.0.1:1" }, 403],
    [{ token, Origin: "null" }, 403],
    [{ token, Host: `example.test:${link.port}`, Origin: `http://example.test:${link.port}` }, 403],
    [{ token, Host: `127.0.0.1.example.test:${link.port}` }, 403],
  ];
  for (const [headers, expected] of refusals) {
    expect(await status("POST", "/api/pause", { body, ...headers }), JSON.stringify(headers)).toBe(expected);
    expect(await status("GET", "/api/events", headers), JSON.stringify(headers)).toBe(expected);
  }
  for (const route of ["GET /api/pause", "POST /api/constructor", "POST /api/uninstall", "GET /%2e%2e/cli.js"])
    expect(await status(...route.split(" "), { token }), route).toBe(404);
  for (const bad of ["{", "null", '{"paused":"yes"}'])
    expect(await status("POST", "/api/pause", { token, body: bad }), bad).toBe(400);
  expect(await status("POST", "/api/page/log", { token, body: '{"id":"../writer"}' })).toBe(400);
  expect(t.commits("pause")).toEqual([]);
  expect(await status("POST", "/api/pause", { token, body, Origin: link.origin })).toBe(200);
  expect(t.commits("pause")).toHaveLength(1);

  const [unused, latest] = [await nextLink(), await nextLink()];
  expect([(await redeem(unused)).status, (await redeem(latest)).status]).toEqual([401, 200]);

  const busy = await t.aipass(["monitor", "--web", "--port", link.port]);
  expect([busy.code, busy.stderr]).toEqual([1, expect.stringContaining(`Port ${link.port} is in use`)]);
  const agent = await t.aipass(["monitor", "--web"], { env: { AIPASS_AGENT: "api" } });
  expect([agent.code, agent.stdout]).toEqual([1, ""]);
  const stdio = ["ignore", fs.openSync(t.at("../out"), "w"), "pipe"];
  const toFile = spawnSync(process.execPath, [AIPASS, "monitor", "--web"], { cwd: t.root, env: t.env, stdio });
  expect([toFile.status, t.read("../out"), `${toFile.stderr}`]).toEqual([1, "", expect.stringContaining("to a file")]);
});

test("an unused link runs out, but a token doesn't", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const access = new Access();
  const token = access.redeem(access.invite());
  const code = access.invite();
  vi.advanceTimersByTime(LINK_MINUTES * 60_000);
  expect([access.redeem(code), access.admits(token), access.admits("")]).toEqual([undefined, true, false]);
});
