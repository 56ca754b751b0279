import { Command, CommanderError } from "commander";
import { AipassError, type ErrorCode, messageOf } from "../base/errors";
import { warn, write } from "../base/terminal";
import { printable, visibleJson } from "../base/text";
import type { Group } from "../verbs/verb";
import { addCommand, shield } from "./command";
import { checkFreeText } from "./free-text";
import { suggestByMeaning } from "./guessing";

/** Set by the build. */
declare const VERSION: string;

const SEE_HELP = "Add --help for the usage and an example.";
const EXIT: Record<ErrorCode, number> = { refused: 1, failed: 1, usage: 2, timeout: 3 };

export function programOf(declared: Group[]): Command {
  const program = new Command("aipass")
    .description("Mail for teams of coding agents. You are the agent whose directory you are in, or else the operator.")
    .version(VERSION)
    .enablePositionalOptions()
    .helpCommand(false)
    .helpOption("-h, --help", "show this help")
    .exitOverride()
    .showHelpAfterError(SEE_HELP)
    .configureOutput({
      writeOut: (text) => write(1, text),
      writeErr: (text) => write(2, printable(text.replaceAll("\0", ""))),
    })
    .addHelpText("after", '\nExample:\n  aipass email @web "Path fails on dotted names" "parse(\'a.b.ts\') gives a"');
  for (const it of declared) if (it.about) addCommand(program, it);
  return program;
}

function usageMessage({ code, message }: CommanderError): string {
  const cause = code === "commander.help" ? "no command is named" : message.replace(/^error: |\0/g, "");
  return `${cause}\n${SEE_HELP}`;
}

export async function runProgram(program: Command, args: string[]): Promise<void> {
  try {
    suggestByMeaning(program, args);
    checkFreeText(program, args);
    await program.parseAsync(args.map(shield), { from: "user" });
  } catch (error) {
    const parsing = error instanceof CommanderError;
    if (parsing && error.exitCode === 0) return;
    const code = parsing ? "usage" : error instanceof AipassError ? error.code : "failed";
    if (!parsing) warn(messageOf(error));
    const message = parsing ? usageMessage(error) : messageOf(error);
    const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
    if (flags.includes("--json")) write(1, `${visibleJson({ error: { code, message } })}\n`);
    process.exitCode = EXIT[code];
  }
}

/** Builds only the command that is called, since start-up is most of what a command costs. */
export function runNamed(declared: Group[], args: string[]): Promise<void> {
  const [first = "", second] = args;
  const family = declared.filter(({ name, about }) => about && name.split(" ")[0] === first);
  const exact = family.filter(({ name }) => name === first || name === `${first} ${second}`);
  return runProgram(programOf(exact.length > 1 ? exact : family), args);
}
