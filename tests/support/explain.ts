// A team's folder goes with its test, so a failure takes the end of the team's logs along in its message.
import fs from "node:fs";
import { onTestFinished } from "vitest";

function logsOf(t) {
  const names = fs.existsSync(t.at(".aipass/run/logs")) ? fs.readdirSync(t.at(".aipass/run/logs")) : [];
  const runs = names.sort().map((name) => `.aipass/run/logs/${name}`);
  const files = [".aipass/run/writer.log", ...runs.slice(-2)].filter((file) => fs.existsSync(t.at(file)));
  const tails = files.map((file) => `${file}:\n${t.read(file).slice(-1500)}`);
  return [`The audit:\n${t.audit("log", "-12", "--reverse", "--format=%s")}`, ...tails].join("\n");
}

export function explainFailure(t) {
  onTestFinished(({ task }) => {
    const [error] = task.result?.errors ?? [];
    try {
      if (error) error.message += `\n\n${logsOf(t)}`;
    } catch {
      // The test broke its team on purpose.
    }
  });
}
