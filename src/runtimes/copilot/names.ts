// Our files in an agent's directory.

/** It holds the adapter, and the file that each command starts with. */
export const FOLDER = ".github/hooks/aipass";
export const SCRIPT = "hook.cjs";
