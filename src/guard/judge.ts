import path from "node:path";
import { realPath } from "../base/files";
import { homeFolder } from "../sandbox/policy";
import { type Facts, rulingOn } from "./policy";
import { reasonFor, refusalText, shown } from "./refusal";
import type { Setting } from "./setting";
import { touchesOf } from "./tools";
import type { ToolCall } from "./touch";

export interface Refusal {
  /** For the model: why, the owner, and the command that mails them. */
  text: string;
  /** A short, stable code. */
  why: string;
  owner: string;
  /** A path, tool or aipass verb. It goes into the audit, so it is never file contents or a command line. */
  target: string;
}

export interface Finding {
  action: string;
  target: string;
  /** The program that does it. */
  command: string;
  verdict: "pass" | "refuse" | "unknown";
  reason: string;
}

function factsOf(setting: Setting): Facts {
  const { env } = setting;
  const plans = path.join(env.CLAUDE_CONFIG_DIR ?? path.join(homeFolder(env), ".claude"), "plans");
  const places = ["/tmp", "/var/tmp", "/dev/shm", env.TMPDIR || env.TMP || env.TEMP || "/tmp", plans];
  let scratch: string[] | undefined;
  return { ...setting, scratch: () => (scratch ??= places.map((dir) => realPath(dir))) };
}

/** The refusal, or nothing if the call may go ahead. Throws on a call that it can't understand. */
export function judge(setting: Setting, call: ToolCall): Refusal | undefined {
  const facts = factsOf(setting);
  for (const touch of touchesOf(setting, call)) {
    const ruling = rulingOn(facts, touch);
    if (typeof ruling === "string") continue;
    const { why, owner, target } = ruling;
    return { text: refusalText(facts, touch, ruling), why, owner, target: shown(facts, target) };
  }
  return undefined;
}

/** All that the call would do, each thing once, with its verdict. */
export function explain(setting: Setting, call: ToolCall): Finding[] {
  const facts = factsOf(setting);
  const findings = touchesOf(setting, call).map((touch): Finding => {
    const ruling = rulingOn(facts, touch);
    const verdict = typeof ruling !== "string" ? "refuse" : ruling === "unknown" ? ruling : "pass";
    const [target, command] = [shown(facts, touch.target), shown(facts, touch.command)];
    return { action: touch.action, target, command, verdict, reason: reasonFor(facts, ruling) };
  });
  return [...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values()];
}
