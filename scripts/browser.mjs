// Starts the system's Chromium, for the page's tests and its screenshot. CHROMIUM names another.
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";

const onPath = process.env.PATH.split(path.delimiter).flatMap((dir) =>
  ["chromium", "chromium-browser", "google-chrome"].map((name) => path.join(dir, name)),
);

/** Its profile, and all else that it writes, goes in `home`. */
export function openBrowser(home, options = {}) {
  const executablePath = process.env.CHROMIUM ?? onPath.find((file) => fs.existsSync(file));
  if (!executablePath) throw new Error("There is no chromium on the PATH. Install it, or set CHROMIUM to its path.");
  return chromium.launchPersistentContext(path.join(home, "profile"), {
    executablePath,
    env: { PATH: "/usr/bin:/bin", HOME: home, TMPDIR: home },
    args: ["--disable-gpu", "--disable-quic"],
    ...options,
  });
}
