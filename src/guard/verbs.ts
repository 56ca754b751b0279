// Which of aipass's commands are the operator's, and which speak as the caller.

/** A command is the operator's if it starts with an entry's words and has its flag. */
export const OPERATOR_COMMANDS =
  "init,uninstall,allow,agent add,agent set,agent remove,config set,config unset,config accept,writer stop," +
  "writer run,doctor --fix,hook,pause,resume,stop,run,errors watch,errors unwatch,held,approve,reject,repair,keys rotate,keys revoke,keys accept,restore,import," +
  "task merge,role apply,role reject,pack export,machine home,machine join,machine approve,machine revoke,monitor,digest,sound";
/** These give the same answer to everyone, and leave no mark. */
const IMPERSONAL =
  "status contacts log verify doctor guard agent config writer keys machine whoami help completion".split(" ");

function wordsOf(args: string[]): string[] {
  return args.filter((arg) => !arg.startsWith("-"));
}

function asksForHelp(args: string[]): boolean {
  const at = args.findIndex((arg) => arg === "--help" || arg === "-h");
  // After `--`, or as the value in `--role --help`, it is only text, and the command runs.
  return at >= 0 && !args.slice(0, at).includes("--") && !/^-(?!-(json|fix)$)[^=]*$/.test(args[at - 1] ?? "");
}

/** The operator's command that these arguments of aipass make, if any. */
export function operatorCommand(args: string[]): string | undefined {
  if (asksForHelp(args)) return undefined;
  const words = wordsOf(args);
  return OPERATOR_COMMANDS.split(",").find((entry) =>
    entry.split(" ").every((word, i) => (word.startsWith("-") ? args.includes(word) : words[i] === word)),
  );
}

export function isOperatorCommand(args: string[]): boolean {
  return operatorCommand(args) !== undefined;
}

/** The verb, if it acts as whoever calls it. One that this file doesn't know is taken to. */
export function personalVerb(args: string[]): string | undefined {
  const [verb, next = ""] = wordsOf(args);
  if (!verb || asksForHelp(args) || IMPERSONAL.includes(verb)) return undefined;
  return verb === "inbox" && /^@?[a-z]/i.test(next) ? undefined : verb;
}
