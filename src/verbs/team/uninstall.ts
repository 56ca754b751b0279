import { fail, messageOf } from "../../base/errors";
import type { Caller } from "../../client/caller";
import { stopWriter } from "../../client/control";
import { hookedAgents, removeHooks } from "../../runtimes/wiring";
import { readBoard } from "../../team/bell";
import { originalOf } from "../../team/place";
import { stop } from "../wake/runs";
import { uninstallService } from "./service";

/** Ends the runs, takes out the hooks and stops the writer. Mail, history, keys and team.json stay. */
export async function uninstall(operator: Caller): Promise<{ files: string[] }> {
  const { team } = operator;
  for (const agent of originalOf(team.root) ? [] : Object.keys(readBoard(team.paths).runs)) await stop(operator, agent);
  const failures: string[] = [];
  const files = hookedAgents(team).flatMap((agent) => {
    try {
      return removeHooks(team, agent);
    } catch (error) {
      failures.push(messageOf(error));
      return [];
    }
  });
  uninstallService(operator);
  await stopWriter(team);
  if (failures.length) fail([...failures, "The other hooks are out. Mend that, then uninstall again."].join("\n"));
  return { files };
}
