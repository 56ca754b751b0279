// Loads a bundle through V8's code cache, since compiling is most of what a hook costs.
const fs = require("node:fs");
const path = require("node:path");
const { Script } = require("node:vm");

const dist = path.join(__dirname, "..", "dist");

function read(name) {
  const filename = path.join(dist, `${name}.js`);
  const source = fs.readFileSync(filename, "utf8");
  // V8 checks only the source's length, so the name holds the hash with which the build starts each bundle.
  const cache = path.join(
    dist,
    "cache",
    `${name}-${Number.parseInt(source.slice(2, 14), 16)}-${process.version}-${process.arch}`,
  );
  return {
    cache,
    compile: (cachedData) => new Script(`(function(module,require,__dirname){${source}\n})`, { filename, cachedData }),
  };
}

function run(script) {
  const bundle = { exports: {} };
  script.runInThisContext()(bundle, require, dist);
  return bundle.exports;
}

exports.load = (name) => {
  const { cache, compile } = read(name);
  return run(compile(fs.existsSync(cache) ? fs.readFileSync(cache) : undefined));
};

// `node load.js` makes the caches for this Node. Without them everything works, only slower.
if (require.main === module) {
  const v8 = require("node:v8");
  fs.mkdirSync(path.join(dist, "cache"), { recursive: true });
  for (const name of ["guard", "hook", "everyday", "cli"]) {
    const { cache, compile } = read(name);
    if (fs.existsSync(cache)) continue;
    // Every function is compiled now, not when it is first called.
    v8.setFlagsFromString("--no-lazy");
    const script = compile();
    v8.setFlagsFromString("--lazy");
    fs.writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
    fs.renameSync(`${cache}.${process.pid}`, cache);
  }
}
