// Characters that show as nothing. A model reads them and a person doesn't, so they can carry words past a review.

const INVISIBLE = String.raw`[\p{Default_Ignorable_Code_Point}\p{Bidi_Control}\ufff9-\ufffb]`;
const PICTURE = String.raw`\p{Extended_Pictographic}`;

const lettersOf = (scripts: string): string =>
  String.raw`[[${scripts.replace(/\w+ ?/g, (name: string): string => `\\p{scx=${name.trim()}}`)}]&&[\p{L}\p{M}\p{N}]]`;

/** With no invisible neighbour, and either after `before` or in front of `after`. */
const alone = (before: string, after = before): string =>
  `(?<!${INVISIBLE})(?:(?<=${before}).|.(?=${after}))(?!${INVISIBLE})`;

const JOINING = "Arab Syrc Nkoo Adlm Mong Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Mymr Khmr";
const RIGHT_TO_LEFT = "Arab Hebr Syrc Thaa Nkoo Adlm";

interface Use {
  chars: string;
  where(): string;
  pattern?: RegExp;
}

/** Where ordinary writing needs one. Each is tied to a visible character, so no run of them passes. */
const ORDINARY: Use[] = [
  { chars: "\ufe0e\ufe0f", where: () => String.raw`(?<=${PICTURE})|(?<=[\d#*])\ufe0f\u20e3` },
  { chars: "\u200d", where: () => String.raw`(?<=${PICTURE}[\ufe0f\p{Emoji_Modifier}]?).${PICTURE}` },
  { chars: "\u200c\u200d", where: () => alone(lettersOf(JOINING)) },
  {
    chars: "\u200e\u200f\u061c",
    where: () => alone(String.raw`${lettersOf(RIGHT_TO_LEFT)}\p{P}?`, lettersOf(RIGHT_TO_LEFT)),
  },
  { chars: "\u200b", where: () => alone(lettersOf("Thai Laoo Khmr Mymr")) },
  { chars: "\u180b\u180c\u180d\u180e\u180f", where: () => alone(lettersOf("Mong")) },
];

// Unicode's tables take a while to load, so each pattern is made only for text that needs it.
let invisible: RegExp | undefined;

function isOrdinary(char: string, text: string, at: number): boolean {
  return ORDINARY.some((use: Use): boolean => {
    if (!use.chars.includes(char)) return false;
    use.pattern ??= new RegExp(use.where(), "vy");
    use.pattern.lastIndex = at;
    return use.pattern.test(text);
  });
}

/** Replaces each invisible character, except where emoji or a script need it. */
export function replaceInvisible(text: string, spell: (char: string) => string): string {
  if (!/[\xad-\u200f\u202a-\uffff]/.test(text)) return text;
  // Tags pass only in the few flags that Unicode lists, as any other "flag" could spell a word.
  invisible ??= new RegExp(String.raw`(\p{RGI_Emoji_Tag_Sequence})|${INVISIBLE}`, "gv");
  return text.replace(invisible, (found: string, flag: string | undefined, at: number): string =>
    flag || isOrdinary(found, text, at) ? found : spell(found),
  );
}
