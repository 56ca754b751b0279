#!/usr/bin/env node
const args = process.argv.slice(2);

if (args[0] === "guard" && !args.includes("--help") && !args.includes("-h")) {
  // Runtimes let a call through on any exit but 2, so even a broken install must end that way.
  try {
    require("../dist/guard.js").main(args.slice(1));
  } catch (error) {
    process.stderr.write(`The aipass guard can't run (${error.message.split("\n")[0]}). Reinstall aipass-mail.\n`);
    process.exitCode = 2;
  }
} else {
  require("../dist/cli.js").main(args);
}
