// The team's files among the project's own, which only the operator changes.

import fs from "node:fs";
import path from "node:path";
import { listIfExists, readIfExists, writeIfAbsent } from "../../base/files";
import { oneLine, shellWord } from "../../base/text";
import type { Place } from "../../client/caller";
import { checkoutOf, topOf } from "../../team/checkout";
import { findProgram, PACKAGE_DIR } from "../../team/install";
import { agentFile } from "../../team/paths";
import { gitIn } from "../../team/project-git";
import { type Team, teamPath } from "../../team/team";

const holds = (file: string, pattern: RegExp): boolean => pattern.test(String(readIfExists(file)));

const usesPrettier = (root: string): boolean =>
  listIfExists(root).some((name) => /^(\.prettier|prettier\.config\.)/.test(name)) ||
  holds(path.join(root, "package.json"), /"prettier\b/);

/** No one layout of team.json suits every project, so each formatter that it uses is told to skip the folder. */
export function keepFormattersOut({ root, paths }: Team): void {
  const tops = [root, topOf(root)];
  const files = {
    "biome.json":
      tops.some((dir) => listIfExists(dir).some((name) => /^\.?biome\.jsonc?$/.test(name))) &&
      '{ "root": false, "formatter": { "enabled": false } }\n',
    ".prettierrc": tops.some(usesPrettier) && '{ "parser": "markdown", "requirePragma": true }\n',
  };
  for (const [name, text] of Object.entries(files)) {
    if (!text) continue;
    writeIfAbsent(path.join(paths.home, name), text);
    const ignores = path.join(paths.home, ".gitignore");
    if (!readIfExists(ignores)?.includes(`!/${name}\n`)) fs.appendFileSync(ignores, `!/${name}\n`);
  }
}

/** Prettier reads no .gitignore below the top, so it would check what is in agents' folders, and fail a pre-commit hook. */
export function prettierNote(root: string): string | undefined {
  if (!usesPrettier(root) || holds(path.join(root, ".prettierignore"), /\.aipass\b/)) return undefined;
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
