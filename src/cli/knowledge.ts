import { type Command, Option } from "commander";
import { upTo } from "../base/limit";
import { LESSON_STATES } from "../features/knowledge/lesson";
import { shortId } from "../message/id";
import * as lessons from "../verbs/knowledge/lessons";
import { forget, remember, rememberedText } from "../verbs/knowledge/memory";
import * as roles from "../verbs/knowledge/role-changes";
import * as texts from "../verbs/knowledge/text";
import { action, me, once, operator, verb } from "./command";
import { type Limited, limitFlag, page, reasonFlag, reasonOf } from "./flags";

function memoryCommands(program: Command): void {
  action(
    verb(
      program,
      "remember <note...>",
      "keep a note for your later sessions",
      'remember "Migrations must run before seeds"',
    ),
    async (words) => {
      const note = await remember(me(), words.join(" "));
      return { json: note, text: rememberedText(note) };
    },
  );
  action(verb(program, "forget <id>", "remove a note that you remembered", "forget 7k2m9x4q"), async ([id = ""]) => {
    const note = await forget(me(), id);
    return { json: note, text: `Forgot ${shortId(note.id)}.` };
  });
}

function lessonCommands(program: Command): void {
  const lesson = verb(program, "lesson", "share advice, which someone else reviews first", "lesson list");
  action<Omit<lessons.LessonProposal, "text">>(
    verb(
      lesson,
      "propose <lesson...>",
      "propose a lesson: one paragraph that would have saved you the trouble",
      'lesson propose "Run the date tests with TZ=UTC" --evidence "3f2a1c9 passed only in Berlin" --for developer',
      'lesson propose "Setup needs libvips" --evidence "npm ci fails without it" --docs README.md',
    )
      .requiredOption("--evidence <text>", "what showed it: a commit, a message, or what you ran and saw", once)
      .option("--for <who>", "a role, an @agent, or team (the default)", once)
      .option("--docs <path>", "it belongs in this file of the project's docs: send it to the owner as a brief", once),
    async (words, options) => {
      const proposed = await lessons.proposeLesson(me(), { ...options, text: words.join(" ") });
      return { json: proposed, text: texts.proposedText(proposed) };
    },
  );
  action<lessons.LessonQuery & Limited>(
    verb(lesson, "list", "list proposed and accepted lessons, newest first", "lesson list --state proposed")
      .addOption(new Option("--state <state>", "only those in this state").choices(LESSON_STATES))
      .option("--all", "rejected and retired ones too")
      .option("--for <who>", "those for a role or the team, or all that reach an @agent")
      .addOption(limitFlag()),
    async (_, { limit, ...query }) => {
      const found = await lessons.listLessons(me(), query);
      return { json: upTo(found, limit), text: texts.lessonListText(found, limit) };
    },
  );
  action(
    verb(lesson, "show <id>", "show a lesson, its evidence and its review", "lesson show 7k2m9x4q"),
    async ([id = ""]) => {
      const found = await lessons.showLesson(me(), id);
      return { json: found, text: texts.lessonText(found) };
    },
  );
  for (const [as, description, example] of [
    ["accept", "accept someone else's lesson; its readers get it at session start", "Reproduced it"],
    ["reject", "reject someone else's lesson; its author is told why", "The cause was the cache"],
    ["retire", "stop giving an accepted lesson", "The tests set TZ themselves now"],
  ] as const) {
    action<{ reason?: string }>(
      verb(lesson, `${as} <id> [reason...]`, description, `lesson ${as} 7k2m9x4q "${example}"`).addOption(reasonFlag()),
      async ([id = "", ...words], { reason }) => {
        const decided = await lessons.decideLesson(me(), id, as, reasonOf(words, reason));
        return { json: decided, text: texts.decidedText(decided) };
      },
    );
  }
}

function roleCommands(program: Command): void {
  const role = verb(program, "role", "propose a change to your role; the operator decides", "role list");
  action<Omit<roles.RoleProposal, "text">>(
    verb(
      role,
      "propose <text...>",
      "propose words for your identity.md",
      'role propose "You may update dev dependencies." --reason "I ask every week, and it is always yes"',
    )
      .requiredOption("--reason <text>", "why", once)
      .option("--replaces <passage>", "the passage that they take the place of; without it, they go at the end", once),
    async (words, options) => {
      const change = await roles.proposeRole(me(), { ...options, text: words.join(" ") });
      return { json: change, text: texts.roleProposedText(change) };
    },
  );
  action<Limited & { all?: boolean }>(
    verb(role, "list", "list the changes that wait for the operator", "role list")
      .option("--all", "decided ones too")
      .addOption(limitFlag()),
    async (_, { all, limit }) => {
      const { shown, more } = await page(limit, () => roles.listRoleChanges(me(), all));
      return { json: shown, text: texts.roleListText(shown) + more };
    },
  );
  action(verb(role, "show <id>", "show a proposed change", "role show 7k2m9x4q"), async ([id = ""]) => {
    const change = await roles.showRoleChange(me(), id);
    return { json: change, text: texts.roleChangeText(change) };
  });
  action(
    verb(role, "apply <id>", "make the change in the agent's identity.md", "role apply 7k2m9x4q"),
    async ([id = ""]) => {
      const change = await roles.applyRole(operator(), id);
      return { json: change, text: texts.roleChangeText(change) };
    },
  );
  action<{ reason?: string }>(
    verb(role, "reject <id> [reason...]", "turn it down", 'role reject 7k2m9x4q "Keep asking"').addOption(reasonFlag()),
    async ([id = "", ...words], { reason }) => {
      const change = await roles.rejectRole(operator(), id, reasonOf(words, reason));
      return { json: change, text: `Rejected ${shortId(change.id)}. ${change.agent}'s role stays as it is.` };
    },
  );
}

export function knowledgeCommands(program: Command): void {
  memoryCommands(program);
  lessonCommands(program);
  roleCommands(program);
}
