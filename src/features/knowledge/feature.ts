import type { Feature } from "../../events/feature";
import { DECISIONS, lessons, proposeEvent, seedEvent } from "./lesson-events";
import { decideRule, listRule, proposeRule, seedRule, showRule } from "./lesson-rules";
import { forgetEvent, forgetRule, NOTES_TABLE, notesRule, rememberEvent, rememberRule } from "./memory";
import { decideRoleRule, listRolesRule, proposeRoleRule, ROLE_EVENTS, roleChanges, showRoleRule } from "./role-changes";

export const knowledgeFeature: Feature = {
  tables: [NOTES_TABLE, lessons.table, roleChanges.table].join("\n"),
  events: [rememberEvent, forgetEvent, proposeEvent, seedEvent, ...Object.values(DECISIONS), ...ROLE_EVENTS],
  rules: [
    ...[rememberRule, forgetRule, notesRule],
    ...[proposeRule, seedRule, decideRule, showRule, listRule],
    ...[proposeRoleRule, decideRoleRule, showRoleRule, listRolesRule],
  ],
};
