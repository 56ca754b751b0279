// Loads a bundle through V8's code cache, since compiling is most of what a hook costs.
const fs = require("node:fs");
const path = require("node:path");
const { Script } = require("node:vm");

const dist = path.join(__dirname, "..", "dist");

function compile(name, cached) {
  const filename = path.join(dist, `${name}.js`);
  const source = fs.readFileSync(filename, "utf8");
  // V8 checks only the source's length, so the name holds the hash with which the build starts each bundle.
  const cache = path.join(
    dist,
    "cache",
    `${name}-${parseInt(source.slice(2, 14), 16)}-${process.version}-${process.arch}`,
  );
  const cachedData = cached && fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  return { cache, script: new Script(`(function(module,require,__dirname){${source}\n})`, { filename, cachedData }) };
}

exports.load = (name) => {
  const bundle = { exports: {} };
  compile(name, true).script.runInThisContext()(bundle, require, dist);
  return bundle.exports;
};

// `node load.js` makes the caches for this Node. Without them everything works, only slower.
if (require.main === module) {
  const v8 = require("node:v8");
  fs.mkdirSync(path.join(dist, "cache"), { recursive: true });
  for (const name of ["guard", "hook", "cli"]) {
    if (compile(name, true).script.cachedDataRejected === false) continue;
    v8.setFlagsFromString("--no-lazy");
    const { cache, script } = compile(name, false);
    v8.setFlagsFromString("--lazy");
    fs.writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
    fs.renameSync(`${cache}.${process.pid}`, cache);
  }
}
