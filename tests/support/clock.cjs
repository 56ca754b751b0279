// Preloaded into each process of a team: the wall clock is off by the milliseconds in the file that CLOCK_FILE names.
const fs = require("node:fs");

const Real = Date;
const { readFileSync, writeFileSync } = fs;
const now = () => Real.now() + Number(readFileSync(process.env.CLOCK_FILE, "utf8"));

globalThis.Date = new Proxy(Real, {
  construct: (_, args) => (args.length ? new Real(...args) : new Real(now())),
  get: (_, key) => (key === "now" ? now : Real[key]),
});

// The system dates a file by its clock.
fs.writeFileSync = (file, ...rest) => {
  writeFileSync(file, ...rest);
  if (typeof file === "string" && fs.existsSync(file)) fs.utimesSync(file, now() / 1000, now() / 1000);
};
