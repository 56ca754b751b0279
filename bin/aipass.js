#!/usr/bin/env node
// Routes each command to the smallest bundle that has it, and loads that through V8's code cache.
const fs = require("node:fs");
const path = require("node:path");
const { Script } = require("node:vm");

const dist = path.join(__dirname, "..", "dist");

/** The commands that have a smaller bundle than `cli`, by their first word. */
function bundles() {
  return new Map(Object.entries(JSON.parse(fs.readFileSync(path.join(dist, "commands.json"), "utf8")).bundles));
}

function read(name) {
  const filename = path.join(dist, `${name}.js`);
  const source = fs.readFileSync(filename, "utf8");
  // V8 checks only the source's length, so the name holds the hash with which the build starts each bundle.
  const hash = Number.parseInt(source.slice(2, 14), 16);
  return {
    cache: path.join(dist, "cache", `${name}-${hash}-${process.version}-${process.arch}`),
    compile: (cachedData) => new Script(`(function(module,require,__dirname){${source}\n})`, { filename, cachedData }),
  };
}

function run(script) {
  const bundle = { exports: {} };
  script.runInThisContext()(bundle, require, dist);
  return bundle.exports;
}

function load(name) {
  const { cache, compile } = read(name);
  return run(compile(fs.existsSync(cache) ? fs.readFileSync(cache) : undefined));
}

function guard(args) {
  // Runtimes let a call through on any exit but 2, so even a broken install must end that way.
  try {
    load("guard").main(args);
  } catch (error) {
    const cause = error.message.split("\n")[0];
    process.stderr.write(
      `The aipass guard can't run (${cause}). Operator: reinstall aipass-mail and run aipass init.\n`,
    );
    process.exitCode = args.includes("--fail-open") ? 0 : 2;
  }
}

function main(args) {
  const [verb, ...rest] = args;
  const wantsHelp = rest.includes("--help") || rest.includes("-h");
  if (verb === "hook") load("hook").main(rest);
  else if (verb === "guard" && rest[0] !== "explain" && !wantsHelp) guard(rest);
  else if (verb === "mcp" && !wantsHelp) require("../dist/mcp.js").main(rest);
  else load(bundles().get(verb) ?? "cli").main(args);
}

module.exports = { bundles, load, main, read, run };
if (require.main === module) main(process.argv.slice(2));
