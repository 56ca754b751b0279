// What the web page asks for, on a large store. BENCH_STORED sets its size.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { bin, median, row, withTeam } from "./support.mjs";

const STORED = Number(process.env.BENCH_STORED ?? 100_000);
const AGENTS = Array.from({ length: 20 }, (_, i) => `a${i}`);
const BODY = "A paragraph of **Markdown**, with `code` in it.\n\n".repeat(20);

/** a0 gets half of the mail, a tenth is in one thread, and a19 has only the oldest message. */
async function fill(team) {
  const senders = AGENTS.slice(1, 17).map(team.as);
  const oldest = await team.as("a19").email({ to: "a1", subject: "The oldest", body: BODY });
  let stored = 1;
  const lane = async (_, i) => {
    for (let n = stored++; n < STORED; n = stored++) {
      const mail = { to: n % 2 ? "a0" : AGENTS[n % 18], subject: `Message ${n}`, body: BODY };
      await (n % 10 ? senders[i % 16].email(mail) : senders[0].reply(long.id, BODY));
    }
  };
  const long = await team.as("a1").email({ to: "a2", subject: "The long thread", body: BODY });
  await Promise.all(Array.from({ length: 256 }, lane));
  return { oldest, long };
}

export default function web() {
  return withTeam(AGENTS, async (team) => {
    const { oldest, long } = await fill(team);
    const server = spawn(process.execPath, [bin, "monitor", "--web", "--json"], { cwd: team.root, env: team.env });
    try {
      const link = new URL(JSON.parse(await once(server.stdout, "data")).url);
      let token = link.searchParams.get("code");
      const request = (name, init) =>
        fetch(new URL(`/api/${name}`, link), { ...init, headers: { Authorization: `Bearer ${token}` } });
      const call = async (name, input = {}) => {
        const response = await request(name, { method: "POST", body: JSON.stringify(input) });
        if (!response.ok) throw new Error(await response.text());
        return response.json();
      };
      ({ token } = await call("open"));
      while (!(await call("page/search", { words: "paragraph" })).complete);
      const cases = {
        "the team at a glance, on connecting": async () => {
          for await (const chunk of (await request("events")).body) if (Buffer.from(chunk).includes('"glance"')) return;
        },
        "who writes to whom": () => call("page/traffic"),
        threads: () => call("page/threads"),
        "threads, page 100": () => call("page/threads", { page: 99 }),
        "threads of one with half of the mail": () => call("page/threads", { member: "a0" }),
        "threads of one with a single message": () => call("page/threads", { member: "a19" }),
        "a short thread": () => call("page/thread", { id: oldest.id }),
        "the start of a thread with a tenth of the mail": () => call("page/thread", { id: long.id }),
        "search for a word in every message": () => call("page/search", { words: "paragraph" }),
      };
      console.log(`The web page, with ${STORED.toLocaleString("en-US")} messages:`);
      for (const [name, work] of Object.entries(cases)) {
        const times = [];
        for (let round = 0; round < 9; round++) {
          const began = performance.now();
          await work();
          times.push(performance.now() - began);
        }
        row(name, `${median(times).toFixed(0)} ms`);
      }
    } finally {
      server.kill();
    }
  });
}
