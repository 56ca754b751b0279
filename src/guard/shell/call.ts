// What an entry in the table of commands is given: the arguments, and ways to say what the command does.

import path from "node:path";
import { isAmongKeys } from "../../team/team";
import { isDevice } from "../policy";
import { isKnown, type PathAction, type Touch, UNKNOWN } from "../touch";
import type { Entry, Text } from "./disk";
import { type Grammar, type Options, parseOptions } from "./options";
import { type Io, LIKELY, lazy, locate, type Scene, type Shell, type Status, spend, variable } from "./state";
import { parseScript } from "./syntax";

export type Handler = (call: Call) => void;
/** Each key is one or more programs' names, with spaces between them. */
export type Table = Record<string, Handler>;

export interface How extends Pick<Touch, "deep" | "advice"> {
  /** False if it acts on a link itself. */
  follow?: boolean;
}

export class Call {
  readonly name: string;
  readonly scene: Scene;
  status: Status = LIKELY;
  /** Until an entry says what a command prints, that is unknown. */
  printed = false;

  constructor(
    readonly program: string,
    readonly args: string[],
    readonly shell: Shell,
    readonly io: Io,
  ) {
    // In zsh, `=rm` is the path of rm.
    this.name = path.basename(program.replace(/^=/, ""));
    this.scene = shell.scene;
  }

  options(grammar?: string | Grammar): Options {
    return parseOptions(this.args, typeof grammar === "string" ? { valued: grammar } : grammar);
  }

  env(name: string): string | undefined {
    return variable(this.shell, name)?.[0];
  }

  locate(typed: string, follow = true): string {
    return locate(this.shell, typed, follow);
  }

  kind(typed: string, follow = true): Entry["kind"] {
    return this.scene.disk.entry(this.locate(typed, follow)).kind;
  }

  /** The same command in a process of its own, moved to each of `dirs` in turn. */
  in(...dirs: (string | undefined)[]): Call {
    const shell = { ...this.shell };
    for (const dir of dirs) if (dir !== undefined) shell.cwd = locate(shell, dir);
    return new Call(this.program, this.args, shell, this.io);
  }

  note(action: Touch["action"], target: string, { deep, advice }: How = {}): void {
    this.scene.touches.push({ action, target, command: this.name, deep, advice });
  }

  /** Gives the real path. */
  touch(action: PathAction, typed: string, how: How = {}): string {
    if (!typed) return UNKNOWN;
    const real = this.locate(typed, how.follow);
    if (!isDevice(real)) this.note(action, real, how);
    return real;
  }

  read(files: string[], how?: How): void {
    for (const file of files) if (file !== "-") this.touch("read", file, how);
  }

  /** For arguments that may or may not be files: only one that leads to the keys matters. */
  mayRead(args: string[]): void {
    for (const arg of args.filter((it) => it.length < 1000)) {
      const real = this.locate(arg.replace(/^(-*[\w-]+=)?(@|file:\/\/)?/, ""));
      if (isAmongKeys(this.scene.setting.team, real)) this.note("read", real);
    }
  }

  contents(file: string): Text {
    if (file === "-" || file === "/dev/stdin") return this.io.stdin;
    return lazy(this.scene, this.scene.disk.text(this.touch("read", file)));
  }

  write(file: string, how?: How): string {
    return this.touch("write", file, how);
  }

  /** Writes what a patch or a commit holds. Anyone may have made that, so in an outbox it would be forged mail. */
  bring(file: string, how?: How): void {
    if (/\/\.aipass\/outbox(\/|$)/i.test(this.write(file, how))) {
      this.note("impersonate", "Letting a patch or a commit write to an outbox");
    }
  }

  /** Writes things inside a folder. That is judged as the folder, which must be the agent's to fill. */
  fill(dir: string | undefined): void {
    if (dir !== undefined) this.makeDir(this.write(dir));
  }

  makeDir(real: string): void {
    if (!isKnown(real) || real === "/" || this.scene.disk.has(real)) return;
    this.makeDir(path.dirname(real));
    this.scene.disk.put(real, { kind: "dir" });
  }

  /** Notes that a file is there now, and what it holds. */
  keep(real: string, text?: Text): void {
    if (!isDevice(real) && this.scene.disk.entry(real).kind !== "dir")
      this.scene.disk.put(real, { kind: "file", text });
  }

  remove(file: string): void {
    this.scene.disk.put(this.touch("remove", file, { follow: false }), { kind: "none" });
  }

  /** It runs code that the guard can't see. */
  opaque(what: string = this.program): void {
    this.note("run", what);
  }

  print(text: string | Text): void {
    this.printed = true;
    this.io.stdout.push(typeof text === "string" ? () => text : lazy(this.scene, text));
  }

  /** Starts another program. It runs in a process of its own unless `shell` says which. */
  run(argv: string[], shell: Shell = { ...this.shell, functions: new Map() }, stdin: Text = this.io.stdin): void {
    this.printed = true;
    if (argv.length) this.status = this.scene.execute(argv, shell, { ...this.io, stdin });
  }

  script(source: string, shell: Shell = { ...this.shell }): void {
    this.printed = true;
    spend(this.scene, source.length / 50);
    // The parser needs a word where the unknown text is, and no session sets this variable.
    const known = source.replaceAll(UNKNOWN, `\${AIPASS_UNKNOWN}`);
    let script: ReturnType<typeof parseScript>;
    try {
      script = parseScript(known);
    } catch (error) {
      if (isKnown(source)) throw error;
      this.opaque();
      return;
    }
    this.status = this.scene.run(script, shell, this.io);
  }
}
