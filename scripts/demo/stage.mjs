// Runs a command of the story, and prints it with what it printed.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const BIN = fileURLToPath(new URL("../../bin/aipass.js", import.meta.url));

const word = (text) => (/^[\w@./=:-]+$/.test(text) ? text : `'${text}'`);

export const say = (text) => console.log(`\n# ${text}`);

/** `place` holds the options of every command. One that ends with another code than `expected` ends the story. */
export function stageFor(who, place = {}) {
  const run = (file, args, { input, expected = 0, shown } = {}) => {
    if (shown) console.log(`${who}$ ${shown}`);
    const { status, stdout, stderr, error } = spawnSync(file, args, { ...place, input, encoding: "utf8" });
    if (error) throw new Error(`The story needs ${file}: ${error.message}`);
    const output = `${stdout}${stderr}`.trimEnd();
    if (output && (shown || status !== expected)) console.log(output.replace(/^(?=.)/gm, "    "));
    if (status !== expected) throw new Error(`${shown ?? args.join(" ")} ended with ${status}, and not ${expected}.`);
    return stdout;
  };
  const lineOf = (name, args) => [name, ...args.map(word)].join(" ");
  return {
    run,
    git: (...args) => run("git", args, { shown: lineOf("git", args) }),
    aipass: (...args) => run(process.execPath, [BIN, ...args], { shown: lineOf("aipass", args) }),
    /** Not shown. */
    json: (...args) => JSON.parse(run(process.execPath, [BIN, ...args, "--json"])),
  };
}
