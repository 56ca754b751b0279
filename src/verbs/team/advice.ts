// Notes on the project's own files, which only the operator changes.

import path from "node:path";
import { listIfExists, readIfExists } from "../../base/files";
import { oneLine, shellWord } from "../../base/text";
import type { Place } from "../../client/caller";
import { checkoutOf } from "../../team/checkout";
import { findProgram, PACKAGE_DIR } from "../../team/install";
import { agentFile } from "../../team/paths";
import { gitIn } from "../../team/project-git";
import { type Team, teamPath } from "../../team/team";

/** Prettier reads no .gitignore below the top, so it would check and rewrite mail, and fail a pre-commit hook. */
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

/** A rule such as `.*` hides .aipass/ whole, and git then never reads the exceptions inside it. */
export function ignoredNote(place: Place, team: Team): string | undefined {
  if (!findProgram("git", place.env)) return undefined;
  const identities = [...team.agents.values()].flatMap((it) => (it.worktree ? [] : agentFile(it.dir, "identity.md")));
  const hidden = [team.paths.config, ...identities].find((file) => {
    const dir = path.dirname(file);
    return checkoutOf(dir) && gitIn(place, dir).ask("check-ignore", path.basename(file));
  });
  if (!hidden) return undefined;
  return `Git ignores ${oneLine(teamPath(team.root, hidden), 300)}, but team.json and identities are meant to be committed. \`git check-ignore -v FILE\` names the rule; after one such as .* add the line !.aipass/`;
}
