#!/usr/bin/env node
const args = process.argv.slice(2);
const [verb, ...rest] = args;
const wantsHelp = rest.includes("--help") || rest.includes("-h");

// Hooks run on every tool call, so they load nothing of the command line.
if (verb === "hook") {
  require("./load.js").load("hook").main(rest);
} else if (verb === "guard" && rest[0] !== "explain" && !wantsHelp) {
  // Runtimes let a call through on any exit but 2, so even a broken install must end that way.
  try {
    require("./load.js").load("guard").main(rest);
  } catch (error) {
    const cause = error.message.split("\n")[0];
    process.stderr.write(
      `The aipass guard can't run (${cause}). Operator: reinstall aipass-mail and run aipass init.\n`,
    );
    process.exitCode = rest.includes("--fail-open") ? 0 : 2;
  }
} else if (verb === "mcp" && !wantsHelp) {
  require("../dist/mcp.js").main(rest);
} else {
  require("./load.js")
    .load(/^(email|dispatch|ask|reply|inbox|view|close|sent|thread|wait|search|log)$/.test(verb) ? "everyday" : "cli")
    .main(args);
}
