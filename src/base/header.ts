// The header of a hand-written file: a message, a role, a skill or a lesson. None of it is trusted. YAML sees only one
// quoted value at a time, so there are no aliases, no tags and no guessing at types.

export const FIELD = /^([A-Za-z][\w-]*)[ \t]*:(.*)$/s;

/** Of text with LF line ends. The header is empty if there is none. Undefined if one starts and never ends. */
export function splitHeader(text: string): { header: string; body: string } | undefined {
  const opening = /^---[ \t]*\n/.exec(text)?.[0];
  if (!opening) return { header: "", body: text };
  const rest = text.slice(opening.length);
  const closing = /(?:^|\n)---[ \t\r]*(?:\n|$)/.exec(rest);
  return closing
    ? { header: rest.slice(0, closing.index), body: rest.slice(closing.index + closing[0].length) }
    : undefined;
}

/**
 * Each field's raw text with the lines that continue it, by its name in lower case and with `_` for `-`.
 * `onStray` hears of a repeated field, or of a line that belongs to none. `lists` are fields whose items need no indent.
 */
export function headerFields(
  header: string,
  onStray: (line: string, repeated?: string) => void,
  lists: string[] = [],
): Map<string, string> {
  const fields = new Map<string, string>();
  const lines = header.split(/\r?\n|\r$/).filter((line) => line.trim());
  const indent = /^[ \t]*/.exec(lines[0] ?? "")?.[0] ?? "";
  let last: string | undefined;
  for (const line of lines.map((it) => (it.startsWith(indent) ? it.slice(indent.length) : it))) {
    if (line.startsWith("#")) continue;
    const [, name, value = ""] = FIELD.exec(line) ?? [];
    if (name) {
      last = name.toLowerCase().replaceAll("-", "_");
      if (fields.has(last)) onStray(line, name);
      fields.set(last, value.trim());
    } else if (last && (lists.includes(last) ? /^(\s|- )/ : /^\s/).test(line))
      fields.set(last, `${fields.get(last)}\n${line}`);
    else {
      last = undefined;
      onStray(line);
    }
  }
  return fields;
}

function noEngine(): never {
  throw new Error("a header is never code");
}

// Passing options also turns gray-matter's cache off.
const YAML_ONLY = { language: "yaml", engines: { js: noEngine, javascript: noEngine } };

export const YAML_COMMENT = /(^|\s)#.*/g;

/** Quoted and block values are YAML. Anything else, such as `Re: fix #12` or `1e3`, is the text as typed, less `comment`. */
export function fieldText(given = "", comment?: RegExp): string {
  const raw = given.trim();
  const [, quoted] = (comment ? /^(".*"|'.*')(?:\s+#.*)?$/s : /^(".*"|'.*')(?:\s+#\s.*)?$/s).exec(raw) ?? [];
  if (quoted || /^[|>][+-]?( +#.*)?\n/.test(raw)) {
    try {
      const matter = require("gray-matter") as typeof import("gray-matter");
      const { value } = matter(`---\nvalue: ${raw}\n---\n`, YAML_ONLY).data;
      if (typeof value === "string") return quoted ? value : value.trimEnd();
    } catch {}
  }
  const text = comment ? (quoted?.slice(1, -1) ?? raw.replace(comment, "")) : raw;
  return text
    .split("\n")
    .map((line) => line.trim())
    .join(" ")
    .trim();
}
