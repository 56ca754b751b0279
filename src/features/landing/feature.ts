import * as v from "valibot";
import { defineRule, type Feature } from "../../events/feature";
import { costOfTask, type TaskCost } from "../tasks/cost";
import type { StoredTask } from "../tasks/store";
import { takeOut } from "./outcomes";
import {
  checkEvent,
  followReviews,
  LANDING_TABLES,
  landEvent,
  landedTasks,
  lastLanding,
  reviewedTasks,
  wasTip,
} from "./store";

export type LandedTask = Pick<StoredTask, "id" | "title" | "review" | "check"> & TaskCost;

export interface LandedWork {
  /** The team's branch, while it has work that the base lacks. */
  tip: string | null;
  /** The base's newest commit that it has. */
  base: string | null;
  tasks: LandedTask[];
}

export const landedRule = defineRule({
  type: "landed",
  atHome: true,
  schema: v.object({}),
  answer({ db }): LandedWork {
    const tasks = landedTasks(db).map((task) => {
      const { id, title, review, check } = task;
      return { id, title, review, check, ...costOfTask(db, id) };
    });
    const last = tasks.length ? lastLanding(db) : undefined;
    return { tip: last?.tip ?? null, base: last?.base ?? null, tasks };
  },
});

export const wasTipRule = defineRule({
  type: "was-tip",
  atHome: true,
  schema: v.object({ commit: v.string() }),
  answer: ({ db }, { input }) => wasTip(db, input.commit),
});

export const reviewedRule = defineRule({
  type: "reviewed",
  atHome: true,
  schema: v.object({}),
  answer: ({ db }) => reviewedTasks(db),
});

export const landingFeature: Feature = {
  tables: LANDING_TABLES,
  events: [checkEvent, landEvent],
  rules: [landedRule, wasTipRule, reviewedRule],
  follow: followReviews,
  react: takeOut,
};
