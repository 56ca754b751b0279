// The source files that a trace names.

const PYTHON = /^[ |]*File "([^"]+)", line \d/;
const JAVA = /^\s+at (?:[^\s/(]*\/){0,2}([^\s/(]+)\(([\w$-]+\.\w+)(?::\d+)?\)/;
const RUST_PANIC = /panicked at (?:'.*', )?(\S+?):\d+:\d+:?$/;
const NOT_A_FILE = /^(?:node:|internal\/[\w/]+\.js$|<|\[|\/rustc\/)/;
export const GO_FRAME = /^\s+(\S+\.(?:go|s)):\d+(?: |$)/;

function located(line: string): string | undefined {
  const at = /^\s+at (?:async )?/.exec(line);
  if (!at) return (GO_FRAME.exec(line) ?? PYTHON.exec(line) ?? RUST_PANIC.exec(line))?.[1];
  const java = JAVA.exec(line);
  if (java?.[1]) return [...java[1].split(".").slice(0, -2), java[2]].join("/");
  const call = line.slice(at[0].length);
  const place = call.slice(call.includes(" (") ? call.lastIndexOf(" (") + 2 : 0);
  const number = /:\d{1,9}(?::\d{1,9})?(?:\)|,?$| \{$)/.exec(place);
  return number ? place.slice(0, number.index) : undefined;
}

/** The path in a frame, or nothing if it is the runtime's own. */
export function sourceFile(place: string | undefined): string[] {
  if (!place || NOT_A_FILE.test(place)) return [];
  if (!place.startsWith("file://")) return [place];
  const file = place.slice("file://".length).replace(/\?.*/, "");
  try {
    return [decodeURIComponent(file)];
  } catch {
    return [file];
  }
}

/** Each file once, innermost first and root cause first. */
export function framesIn(lines: string[]): string[] {
  if (lines.length < 2 && !lines[0]?.includes("panicked")) return [];
  const sections: string[][] = [[]];
  for (const line of lines) {
    if (/^\s*(?:caused by:|\[cause\]:)|Traceback \(most/i.test(line)) sections.push([]);
    sections.at(-1)?.push(...sourceFile(located(line)));
  }
  // Python prints the root cause first and the innermost frame last; the others do the opposite.
  const python = lines.some((line) => PYTHON.test(line));
  return [...new Set((python ? sections.map((files) => files.reverse()) : sections.reverse()).flat())];
}
