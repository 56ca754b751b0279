import path from "node:path";
import { oneLine } from "../../base/text";
import { valueAt } from "../../base/tree";
import { nameFrom, RESERVED } from "../../team/names";
import { ownerOf, type Team, teamPath } from "../../team/team";
import { manifests, readManifest } from "./workspace";

export interface WorkspacePackage {
  /** The name that its agent would get. */
  name: string;
  /** From the team root. */
  dir: string;
  role: string;
}

/** Those that no agent owns yet. */
export function unownedPackages(team: Team): WorkspacePackage[] {
  const byDir = new Map(manifests(team.root).map((file) => [path.dirname(file), readManifest(file)]));
  const dirs = [...byDir.keys()].filter((dir) => !ownerOf(team, dir)).sort();
  const taken = new Set([...RESERVED, ...team.agents.keys()]);
  const short = (dir: string): string | undefined => nameFrom(path.basename(dir));
  return dirs.map((real) => {
    const dir = teamPath(team.root, real);
    const isClear = !taken.has(short(real) ?? "") && dirs.filter((it) => short(it) === short(real)).length === 1;
    const base = (isClear ? short(real) : nameFrom(dir)) ?? "package";
    let name = base;
    for (let n = 2; taken.has(name); n++) name = `${base.slice(0, 58).replace(/-$/, "")}-${n}`;
    taken.add(name);
    const about = [[], ["package"], ["project"]]
      .map((table) => valueAt(byDir.get(real), [...table, "description"]))
      .find(Boolean);
    return {
      name,
      dir,
      role: oneLine(typeof about === "string" && about.trim() ? about : `The package in ${dir}`, 200),
    };
  });
}
