import { type Exported, exportPack } from "../verbs/team/pack-export";
import type { Callers } from "./callers";

export interface PackVerbs {
  pack: {
    /** `initTeam({ pack: folder })` starts a team from it. */
    export(folder: string): Promise<Exported>;
  };
}

export function packVerbs({ operator }: Callers): PackVerbs {
  return { pack: { export: async (folder) => exportPack(operator(), folder) } };
}
