import type { Command } from "commander";
import { misuse } from "../base/errors";
import { readCapped, readLines } from "../base/input";
import { age, headed, table } from "../base/table";
import { isTerminal, warn, write } from "../base/terminal";
import { count, loggedText, oneLine, printable, quoted } from "../base/text";
import type { ErrorEntry } from "../features/watch/store";
import { shortId } from "../message/id";
import { checkErrorSize, checkLineSize } from "../message/limits";
import { wakeLines } from "../verbs/mail/text";
import {
  DEFAULT_LOGS,
  listErrors,
  reportError,
  showError,
  stepError,
  unwatchLogs,
  watchLogs,
} from "../verbs/watch/errors";
import { action, me, operator, verb } from "./command";
import { type Limited, limitFlag, page } from "./flags";

function standardInput(): 0 {
  return isTerminal(0) ? misuse("It reads standard input: pipe the text in.") : 0;
}

/** Prints as it reads, so that a log of any length takes little memory. */
async function printFingerprints({ json }: { json?: boolean }): Promise<void> {
  const { fingerprint } = await import("../features/watch/fingerprint");
  let begun = false;
  try {
    for (const lines of readLines(standardInput(), checkLineSize)) {
      const prints = lines.map((line) => fingerprint(line));
      const text = json ? `${begun ? "," : "["}${JSON.stringify(prints).slice(1, -1)}` : `${prints.join("\n")}\n`;
      begun = true;
      if (!write(1, text)) return;
    }
    if (json && !begun) write(1, "[]\n");
  } finally {
    if (json && begun) write(1, "]\n");
  }
}

function errorText(error: ErrorEntry): string {
  const rows = [
    ["Id:", `${error.id} (${error.state})`],
    ["Owner:", error.owner],
    ["Seen:", `${count(error.count, "time")}, from ${error.first} to ${error.last}`],
    ...(error.file ? [["File:", oneLine(error.file, 300)]] : []),
    ["From:", error.log ? oneLine(error.log, 300) : `a report by ${error.source}`],
    ...(error.report ? [["Report:", shortId(error.report)]] : []),
  ];
  return `${table(rows)}\n\n${quoted(error.sample)}`;
}

export function errorsCommands(program: Command): void {
  const errors = verb(program, "errors", "watch logs, and send each error to the code's owner", "errors watch @api");

  action(
    verb(
      errors,
      "watch <@agent> [glob...]",
      `watch logs from now on; globs start in its directory (default: ${DEFAULT_LOGS})`,
      "errors watch @api 'var/*.log'",
    ),
    async ([name = "", ...globs]) => {
      const result = await watchLogs(operator(), name, globs);
      return {
        json: result,
        text: `Watching ${printable(result.logs.join(", "))} in ${result.agent}'s directory. Each new error is dispatched to its owner.`,
      };
    },
  );

  action(
    verb(errors, "unwatch <@agent>", "stop watching an agent's logs", "errors unwatch @api"),
    async ([name = ""]) => {
      const result = await unwatchLogs(operator(), name);
      return { json: result, text: `${result.agent}'s logs are not watched.` };
    },
  );

  action(
    verb(
      errors,
      "report [@agent]",
      "take one error from standard input; @agent owns it if no stack frame says",
      "errors report < crash.txt",
    ),
    async ([name]) => {
      const result = await reportError(me(), readCapped(standardInput(), checkErrorSize), name);
      if (result.status === "queued") {
        warn(`Warning: not recorded yet: ${result.reason}.`);
        return { json: result, text: "Queued. It waits in the outbox." };
      }
      const told = result.dispatched ? "a report was made" : `no report was sent (it is ${result.state})`;
      return {
        json: result,
        text: `Error ${result.id} is ${result.owner}'s, seen ${count(result.count, "time")}; ${told}.${wakeLines(
          result.wake,
        )
          .map((line) => `\n${line}`)
          .join("")}`,
      };
    },
  );

  action<Limited>(
    verb(errors, "list [@owner]", "list errors, newest first", "errors list @web").addOption(limitFlag()),
    async ([owner], { limit }) => {
      const { shown: found, more } = await page(limit, (limit) => listErrors(me(), { owner, limit }));
      const rows = found.map((it) => [
        it.id,
        it.state,
        it.owner,
        String(it.count),
        age(it.last),
        loggedText(it.message, 100),
      ]);
      return {
        json: found,
        text: rows.length ? headed(["ID", "STATE", "OWNER", "COUNT", "LAST", "MESSAGE"], rows) + more : "No errors.",
      };
    },
  );

  action(verb(errors, "show <id>", "show an error, with a sample", "errors show 3fa91c07"), async ([id = ""]) => {
    const error = await showError(me(), id);
    return { json: error, text: errorText(error) };
  });

  const steps = {
    mute: "go on counting it, but tell nobody",
    unmute: "tell its owner when it next comes",
    resolve: "mark it fixed; it is reopened if it returns",
  };
  for (const step of ["mute", "unmute", "resolve"] as const) {
    action(verb(errors, `${step} <id>`, steps[step], `errors ${step} 3fa91c07`), async ([id = ""]) => {
      const error = await stepError(me(), id, step);
      return { json: error, text: `Error ${error.id} is ${error.state}.` };
    });
  }

  verb(
    errors,
    "fingerprint",
    "print a fingerprint for each line of standard input",
    "errors fingerprint < messages.txt",
  )
    .option("--json", "print JSON")
    .action(printFingerprints);
}
