// The audit's record of what `remember` added. The notes themselves are files that only clients write.
import * as v from "valibot";
import { refuse } from "../../base/errors";
import type { Committed, Draft } from "../../events/event";
import { defineEvent, defineRule } from "../../events/feature";
import { idPart, shortId } from "../../message/id";
import { agentNamed } from "../../team/team";
import { checkedNote } from "./checks";

export interface Note {
  id: string;
  text: string;
  date: string;
}

export const NOTES_TABLE = "CREATE TABLE notes (id TEXT PRIMARY KEY, agent TEXT, text TEXT, date TEXT);";

export const rememberEvent = defineEvent<{ note: string; text: string }>({
  type: "remember",
  describe: ({ note }, actor) => `${actor}: ${shortId(note)}`,
  apply: (db, { actor, at, data }) => db.run("INSERT INTO notes VALUES (?, ?, ?, ?)", data.note, actor, data.text, at),
});

export const forgetEvent = defineEvent<{ note: string }>({
  type: "forget",
  describe: ({ note }, actor) => `${actor}: ${shortId(note)}`,
  apply: (db, { data }) => db.run("DELETE FROM notes WHERE id = ?", data.note),
});

export const rememberRule = defineRule({
  type: "remember",
  schema: v.strictObject({ text: v.string() }),
  decide: ({ team }, { id, from, input }): Draft[] => [
    rememberEvent.draft(agentNamed(team, from).name, { note: id, text: checkedNote(input.text) }),
  ],
  answer: (_, { id }): string => id,
});

export const forgetRule = defineRule({
  type: "forget",
  schema: v.strictObject({ id: v.string() }),
  decide({ db }, { from, input }): Draft[] {
    const part = idPart(input.id);
    const [note, other] = db.all<Note>("SELECT id FROM notes WHERE agent = ? AND instr(id, ?)", from, part);
    if (!note) refuse(`${from} remembers no note ${part}. One that was written by hand is a file: delete that.`);
    if (other) refuse(`${part} fits more than one note. Give more of the id.`);
    return [forgetEvent.draft(from, { note: note.id })];
  },
  answer: (_, __, [event]): string => (event as Committed<{ note: string }>).data.note,
});

export const notesRule = defineRule({
  type: "notes",
  operatorOnly: true,
  schema: v.object({ agent: v.string() }),
  answer: ({ db }, { input }): Note[] => db.all<Note>("SELECT id, text, date FROM notes WHERE agent = ?", input.agent),
});
