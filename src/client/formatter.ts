// Prettier reads no .gitignore below the top, so it would check and rewrite mail, and fail a pre-commit hook.
import path from "node:path";
import { listIfExists, readIfExists } from "../team/files";
import { PACKAGE_DIR } from "../team/install";
import { shellWord } from "../team/text";

/** The list is the project's own file, so changing it is left to the operator. */
export function prettierNote(root: string): string | undefined {
  const holds = (file: string, pattern: RegExp): boolean => pattern.test(String(readIfExists(path.join(root, file))));
  const isUsed =
    listIfExists(root).some((name) => /^(\.prettier|prettier\.config\.)/.test(name)) ||
    holds("package.json", /"prettier\b/);
  if (!isUsed || holds(".prettierignore", /\.aipass\b/)) return undefined;
  const [from, to] = [path.join(PACKAGE_DIR, "templates", "prettierignore"), path.join(root, ".prettierignore")].map(
    shellWord,
  );
  return `Prettier would check and rewrite the team's files. Run: cat ${from} >> ${to}`;
}
