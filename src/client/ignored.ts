// A project's rule such as `.*` hides .aipass/ whole, and git then never reads the exceptions inside it.
import path from "node:path";
import { checkoutOf } from "../team/checkout";
import { findProgram } from "../team/install";
import { agentFile } from "../team/paths";
import { type Team, teamPath } from "../team/team";
import { oneLine } from "../team/text";
import type { Place } from "./caller";
import { gitIn } from "./project-git";

/** Some mean to keep the team out of the project, so it is only a note. */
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
