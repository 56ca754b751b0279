// `npm run bench` runs all; `npm run bench -- hooks logs` runs those.
import os from "node:os";

const ALL = ["hooks", "store", "drain", "mcp", "growth", "landing", "backlog", "logs", "web"];

console.log(`Node ${process.version}, ${os.cpus().length} x ${os.cpus()[0].model}\n`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : ALL)
  await (await import(`./${name}.mjs`)).default();
