// Shell completion. Each script only hands the line to `aipass __complete`, so a saved one never goes out of date.

import type { Command, Option } from "commander";
import { misuse, quietly } from "../base/errors";
import { oneLine } from "../base/text";
import { here, teamAt } from "../client/caller";
import { OPERATOR } from "../team/names";

export const COMPLETE = "__complete";

/** Where nothing is offered, each falls back on file names. */
const SCRIPTS: Record<string, string> = {
  bash: `_aipass() {
  local word about
  COMPREPLY=()
  while IFS=$'\\t' read -r word about; do
    # Some versions of bash break words at @, and replace only what follows it.
    [[ \${COMP_LINE:0:COMP_POINT} == *"@$2" ]] && word=\${word#@}
    COMPREPLY+=("$word")
  done < <(aipass ${COMPLETE} "\${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -F _aipass aipass`,
  zsh: `#compdef aipass
_aipass() {
  local -a found
  found=(\${(f)"$(aipass ${COMPLETE} "\${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
  found=("\${(@)found/$'\\t'/:}")
  if [[ -n $found ]]; then _describe aipass found; else _files; fi
}
if [[ $funcstack[1] == _aipass ]]; then _aipass; else compdef _aipass aipass; fi`,
  fish: `function __aipass_complete
  aipass ${COMPLETE} (commandline -cp | string collect) 2>/dev/null
  or __fish_complete_path (commandline -ct)
end
complete -c aipass -f -a '(__aipass_complete)'`,
};

type Offer = [word: string, about: string];

/** Reads team.json and nothing else. Outside a team, commands and flags still complete. */
function teammates(): Offer[] {
  return [...(quietly(() => teamAt(here()))?.agents.values() ?? [])].map(({ name, role }) => [name, role]);
}

/** A placeholder says what it takes: `@agent` an agent, `@name` or `@owner` any member, `on|off` either word. */
function values(placeholder: string, typed: string, choices?: string[]): Offer[] {
  if (placeholder.includes("@") || typed.startsWith("@")) {
    const human: Offer[] = placeholder.includes("@agent") ? [] : [[OPERATOR, "the human"]];
    const at = /^(@|$)/.test(typed) ? "@" : "";
    return [...teammates(), ...human].map(([name, role]) => [at + name, role]);
  }
  return (choices ?? (placeholder.includes("|") ? placeholder.split("|") : [])).map((word) => [word, ""]);
}

function offers(program: Command, before: string[], typed: string): Offer[] {
  let command = program;
  let position = 0;
  let wantsValue: Option | undefined;
  for (const word of before) {
    const inner = position ? undefined : command.commands.find((it) => it.name() === word);
    if (wantsValue) wantsValue = undefined;
    else if (word.startsWith("-")) wantsValue = command.options.find((it) => it.long === word && it.required);
    else if (inner) command = inner;
    else position++;
  }
  if (wantsValue) return values(wantsValue.flags, typed, wantsValue.argChoices);
  if (typed.startsWith("-")) {
    const flags = command.createHelp().visibleOptions(command);
    return flags.map((it) => [it.long ?? "", it.description]);
  }
  if (command.commands.length) return position ? [] : command.commands.map((it) => [it.name(), it.description()]);
  return values(command.registeredArguments[position]?.name() ?? "", typed);
}

/** A line for each word that could end `line`: the word, a tab, and what it is. */
export function completions(program: Command, line: string): string {
  const words = line.match(/(?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.?|[^\s"'\\])+|(?<=\s)$/gs) ?? [];
  const typed = words.at(-1) ?? "";
  return offers(program, words.slice(1, -1), typed)
    .filter(([word]) => word.startsWith(typed))
    .map(([word, about]) => `${word}\t${oneLine(about)}\n`)
    .join("");
}

export function completionScript(shell: string): string {
  const script = Object.hasOwn(SCRIPTS, shell) && SCRIPTS[shell];
  return script || misuse(`There is no completion for "${oneLine(shell, 40)}". Give bash, zsh or fish.`);
}
