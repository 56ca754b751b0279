// One send over a live MCP connection, from the call to its result: what an agent waits for.
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { bareMaildir, bodyOf, gitAddCommit } from "./baselines.mjs";
import { bin, median, row, withTeam } from "./support.mjs";

const SENDS = 300;
/** Agents don't send back to back, so each send finds the writer at rest. */
const PAUSE_MS = 25;

export default () =>
  withTeam(["api", "web"], async (team) => {
    await team.pid();
    // The SDK adds these from this process's variables unless they are given.
    const env = { LOGNAME: "b", USER: "b", SHELL: "/bin/sh", TERM: "dumb", ...team.env };
    const client = new Client({ name: "bench", version: "1" });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [bin, "mcp"], cwd: team.dirOf("api"), env }),
    );
    const [ours, bare] = [[], []];
    try {
      for (let n = 0; n < SENDS; n++) {
        const began = performance.now();
        const mail = { to: ["web"], subject: `Message ${n}`, body: bodyOf(n) };
        const { content, isError } = await client.callTool({ name: "email", arguments: mail });
        ours.push(performance.now() - began);
        if (isError || !content[0].text.startsWith("Delivered")) throw new Error(content[0].text);
        await sleep(PAUSE_MS);
        bare.push(1000 / bareMaildir(team, 1));
      }
    } finally {
      await client.close();
    }
    const slow = ours.toSorted((a, b) => a - b)[Math.floor(SENDS * 0.95)];
    row("A send over MCP", `${median(ours).toFixed(1)} ms; 19 in 20 within ${slow.toFixed(1)} ms`);
    row(
      "",
      `a bare maildir ${median(bare).toFixed(1)} ms, git add + commit ${(1000 / gitAddCommit(team)).toFixed(0)} ms`,
    );
  });
