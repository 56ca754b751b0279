// What the build defines, for tests that import the source.
import fs from "node:fs";

globalThis.COMMAND_LISTS = JSON.parse(fs.readFileSync(new URL("../../dist/commands.json", import.meta.url), "utf8"));
