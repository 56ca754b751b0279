// Loaded into a real writer with --require. It wraps node:fs to journal what is not yet on disk, to die at a given
// step, and to play a bad disk. Its orders come as JSON in FAULTS.
const fs = require("node:fs");
const path = require("node:path");

const { journal, stash, cue, step, skipSync, badDisk, only, hurry } = JSON.parse(process.env.FAULTS);
const real = { ...fs };
const journalFd = journal && real.openSync(journal, "a");
const opened = new Map();
const note = (...entry) => journal && real.writeSync(journalFd, `${JSON.stringify(entry)}\n`);
/** Steps are counted from the pick-up of the file `cue`, or from the start if that is empty. */
let steps = cue === "" ? 0 : undefined;

function die(where) {
  note("died", where);
  process.kill(process.pid, "SIGKILL");
}

/** The file `badDisk` is a link to the error's code, while the disk is bad. `only` limits that to some paths. */
function checkDisk(op, needsRoom, file) {
  if (only && !new RegExp(only).test(file)) return;
  const code = badDisk && real.lstatSync(badDisk, { throwIfNoEntry: false }) && real.readlinkSync(badDisk);
  if (code === "EROFS" || (code && needsRoom)) throw Object.assign(new Error(`${code}: injected, ${op}`), { code });
}

function before(op, file, needsRoom = false) {
  if (op !== "fsync") checkDisk(op, needsRoom, file);
  const where = `${op} ${path.basename(String(file))}`;
  if (steps !== undefined && (steps++ === step || where === step)) die(where);
}

fs.openSync = (file, flags = "r", mode = undefined) => {
  const name = String(file);
  const creates = typeof flags === "string" ? /[wa]/.test(flags) : flags & fs.constants.O_CREAT;
  if (creates) before("create", name, !real.existsSync(file));
  if (cue && name.endsWith(`/${cue}`)) steps ??= 0;
  const fd = real.openSync(file, flags, mode);
  opened.set(fd, { name, inPlace: flags === "r+" });
  return fd;
};
fs.closeSync = (fd) => {
  opened.delete(fd);
  real.closeSync(fd);
};
for (const op of ["write", "ftruncate"]) {
  fs[`${op}Sync`] = (fd, ...rest) => {
    const file = opened.get(fd);
    if (file) {
      before(op, file.name, op === "write" && !file.inPlace);
      note("write", file.name);
    }
    return real[`${op}Sync`](fd, ...rest);
  };
}
fs.fsyncSync = fs.fdatasyncSync = (fd) => {
  const name = opened.get(fd)?.name;
  before("fsync", name);
  // The journal stands for the disk, so the real call would only cost time.
  if (!skipSync || !new RegExp(skipSync).test(name)) note("sync", name);
};
fs.fsync = (fd, done) => {
  fs.fsyncSync(fd);
  setImmediate(done, null);
};
// Node's own can bypass the calls above.
fs.writeFileSync = (file, data, { flag = "w", mode, flush } = {}) => {
  const fd = typeof file === "number" ? file : fs.openSync(file, flag, mode);
  try {
    const bytes = Buffer.from(data);
    for (let at = 0; at < bytes.length; ) at += fs.writeSync(fd, bytes, at);
    if (flush) fs.fsyncSync(fd);
  } finally {
    if (fd !== file) fs.closeSync(fd);
  }
};
fs.renameSync = (from, to) => {
  before("rename", to);
  note("rename", String(from), String(to), real.existsSync(to) ? real.readFileSync(to, "base64") : null);
  real.renameSync(from, to);
};
fs.unlinkSync = (file) => {
  const name = String(file);
  before("unlink", name);
  if (!stash || !name.startsWith("/proc/self/fd/")) {
    real.unlinkSync(file);
    return note("unlink", name);
  }
  // A request is put aside, so that a power cut can bring it back with its inode and time.
  const [from, to] = [real.realpathSync(name), path.join(stash, path.basename(name))];
  note("rename", from, to, null);
  real.renameSync(from, to);
  if (path.basename(name) === cue) die("done");
};
for (const op of ["link", "mkdir", "rmdir", "truncate"]) {
  fs[`${op}Sync`] = (file, ...rest) => {
    if (op !== "mkdir" || !real.existsSync(file)) before(op, file, op === "link" || op === "mkdir");
    return real[`${op}Sync`](file, ...rest);
  };
}
fs.utimesSync = (...args) => {
  checkDisk("utimes", false);
  real.utimesSync(...args);
};

// A hand-written file then settles in 50 ms.
if (hurry) {
  const [now, later] = [performance.now.bind(performance), setTimeout];
  performance.now = () => now() * 20;
  globalThis.setTimeout = (work, ms, ...rest) => later(work, ms / 20, ...rest);
}
