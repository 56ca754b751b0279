/** What hot paths know of the commands. The build derives it from the verbs, which they can't afford to load. */
export interface CommandLists {
  /** A command is the operator's if it starts with an entry's words and has its flag. */
  operator: string[];
  /** These first words give the same answer to every agent. */
  impersonal: string[];
  /** The first words that an agent's session may use without being asked. */
  allowed: string[];
}

declare const COMMAND_LISTS: CommandLists;

export const commandLists = (): CommandLists => COMMAND_LISTS;
