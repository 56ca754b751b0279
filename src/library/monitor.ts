import type { AgentLine, Need } from "../features/monitor/entry";
import { type Digest, digest } from "../verbs/monitor/digest";
import { agentWatcher, type FeedBatch, type FollowOptions, followFeed, needs } from "../verbs/monitor/follow";
import { type Sound, sound } from "../verbs/monitor/sound";
import type { Callers } from "./callers";

/** All are the operator's. */
export interface MonitorVerbs {
  monitor: {
    /** The recent entries at once, then each batch of new ones, until the loop is left or the signal aborts. */
    feed(options?: FollowOptions): AsyncGenerator<FeedBatch>;
    agents(): Promise<AgentLine[]>;
    /** What waits for the operator, the most pressing first. */
    needs(): Promise<Need[]>;
  };
  /** `since` is such as `12h`, `3d` or an ISO date; a day unless given. */
  digest(options?: { since?: string }): Promise<Digest>;
  /** With no argument, it only says how things are. */
  sound(on?: boolean): Promise<Sound>;
}

export function monitorVerbs({ operator }: Callers): MonitorVerbs {
  return {
    monitor: {
      async *feed(options) {
        yield* followFeed(operator(), options);
      },
      agents: async () => agentWatcher(operator().team)(operator()),
      needs: async () => needs(operator()),
    },
    digest: async (options) => digest(operator(), options),
    sound: async (on) => sound(operator(), on),
  };
}
