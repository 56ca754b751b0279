// Limits on the words that go into the audit. Clients check them too, so that a mistake is refused with no writer.

import { refuse } from "../../base/errors";
import { refuseSecrets } from "../mail/admit";

/** Every session of its readers pays for a lesson. */
const MAX_LESSON = 1000;
const MAX_REASON = 2000;
const MAX_TEXT = 8000;

function checked(what: string, text: string, max: number, ifEmpty?: string): string {
  const trimmed = text.replace(/\r\n?/g, "\n").trim().toWellFormed();
  if (!trimmed && ifEmpty) refuse(ifEmpty);
  if (trimmed.length > max) refuse(`${what} has ${trimmed.length} characters, and may have ${max}. Shorten it.`);
  if (trimmed.includes("\0")) refuse(`${what} holds a NUL character. Give plain text.`);
  refuseSecrets([trimmed]);
  return trimmed;
}

/** A model can read whole sentences in characters that show as nothing. Emoji and some scripts need two in a row. */
function forReview(what: string, text: string, max: number, ifEmpty: string): string {
  if (/[\u{e0000}-\u{e01ef}]|\p{Default_Ignorable_Code_Point}{3}/u.test(text))
    refuse(`${what} holds invisible characters, which no reviewer could check. Type it plainly.`);
  return checked(what, text, max, ifEmpty);
}

export function checkedReason(reason: string): string {
  return checked("The reason", reason, MAX_REASON, "Give a reason: it is kept on record. Nothing was done.");
}

export function checkedNote(text: string): string {
  return checked("The note", text, MAX_TEXT, "The note is empty. Say what to remember.");
}

export function checkedRoleText(text: string): string {
  return forReview(
    "The role's text",
    text,
    MAX_TEXT,
    "The change is empty. Give the words that your role should have.",
  );
}

type Words = { text: string; evidence: string };

/** A starting lesson may come without evidence. */
export function checkedLesson({ text, evidence }: Words, needsEvidence = false): Words {
  const missing = "A lesson needs its evidence: a commit, a message, or what you ran and saw.";
  return {
    text: forReview("The lesson", text.replace(/\s+/g, " "), MAX_LESSON, "The lesson is empty. Say it in a sentence."),
    evidence: checked("The evidence", evidence, MAX_TEXT, needsEvidence ? missing : undefined),
  };
}
