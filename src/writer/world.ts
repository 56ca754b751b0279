import fs from "node:fs";
import type { KeyState } from "../audit/key-state";
import type { World } from "../events/feature";
import { missingClient, runtimeOf } from "../runtimes";
import { requireSetUp } from "../team/install";
import { certificateFor } from "../team/keys";
import { SYSTEM } from "../team/names";
import { sessionsOf } from "../team/presence";
import type { Agent, Team } from "../team/team";
import type { Keyring } from "./keyring";

function obstacleOf(team: Team, agent: Agent): string | undefined {
  const runtime = runtimeOf(agent);
  const install = requireSetUp(team.paths);
  if (!runtime) return "it has no runtime";
  if (!fs.existsSync(agent.dir)) return "its directory is missing";
  const setup = { team, agent, install };
  return missingClient(setup) ?? runtime.runObstacle(setup);
}

/** For one moment: each answer is looked up once. */
export function worldOf(team: Team, signing: () => { keys: Keyring; keyState: KeyState }): World {
  const once = <Key, Value>(find: (key: Key) => Value): ((key: Key) => Value) => {
    const known = new Map<Key, Value>();
    return (key) => (known.has(key) ? known : known.set(key, find(key))).get(key) as Value;
  };
  return {
    sessions: once((name: string) => sessionsOf(team.paths, name)),
    obstacle: once((agent: Agent) => obstacleOf(team, agent)),
    sign(bytes) {
      const { keys, keyState } = signing();
      return keys.signer(SYSTEM, keyState).sign(bytes);
    },
    certify: (publicKey, principal) => certificateFor(publicKey, principal, signing().keys.teamKey),
  };
}
