import { type Imported, type ImportOptions, importInstall } from "../verbs/import/import";
import type { Callers } from "./callers";

export interface ImportVerbs {
  /** Brings in the agents, memory and mail of the AIPass install in `dir`. */
  import(dir: string, options?: ImportOptions): Promise<Imported>;
}

export function importVerbs({ operator }: Callers): ImportVerbs {
  return { import: async (dir, options = {}) => importInstall(operator(), dir, options) };
}
