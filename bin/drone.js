#!/usr/bin/env node
// `drone @ai_mail VERB …` is `aipass VERB …`.
const address = process.argv[2] ?? "--help";

if (/^@?ai[_-]mail$/i.test(address)) {
  process.argv.splice(2, 1);
} else if (!["--help", "-h", "--version"].includes(address)) {
  process.stderr.write("This drone only carries mail. Use: drone @ai_mail VERB …, as in: drone @ai_mail inbox\n");
  process.exit(2);
}
require("./aipass.js").main(process.argv.slice(2));
