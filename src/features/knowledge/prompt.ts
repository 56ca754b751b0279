/** Ends the output of finishing a piece of work, so that asking costs no turn of its own. */
export const LESSON_PROMPT =
  'If this taught something that others would get wrong too: aipass lesson propose "LESSON" --evidence "WHAT SHOWED IT" --for ROLE|@AGENT|team';
