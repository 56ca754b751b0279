// The operator's buttons, and the words for what they did.
import type { VNode } from "preact";
import { count } from "../../base/text";
import type { Sent } from "../../verbs/mail/send";
import { call } from "./api";
import type { Fields } from "./drafts";
import { Prompt, Text } from "./form";
import { Icon } from "./icons";
import { glance } from "./live";
import { Action } from "./parts";

export function wakes({ wake = [] }: Pick<Sent, "wake">): string {
  return wake.map(({ agent, outcome, reason }) => ` ${agent}: ${outcome} (${reason}).`).join("");
}

export function sentWords(sent: Sent): string {
  const to = sent.to.join(", ");
  if (sent.status === "queued") return `Queued for ${to}, not yet delivered: ${sent.reason}.`;
  return `${sent.held ? `Held for ${sent.held.join(", ")}` : `Delivered to ${to}`}.${wakes(sent)}`;
}

export function Decide({ id }: { id: string }): VNode {
  const approve = (always: boolean) => async (): Promise<string> => {
    const approved = await call("approve", { id, always });
    const later = always ? ` Later mail from ${approved.from} to them won't be held.` : "";
    return `Delivered to ${approved.to.join(", ")}.${wakes(approved)}${later}`;
  };
  const reject = async ({ text }: Fields): Promise<string> =>
    `Rejected. ${(await call("reject", { id, reason: text })).to.join(", ")} won't get it.`;
  return (
    <div class="tools">
      <Action kind="primary" run={approve(false)}>
        Approve
      </Action>
      <Action run={approve(true)}>Always allow</Action>
      <Prompt kind="danger" label="Reject" title="Reject this message" draft={`held ${id}`} send={reject}>
        <Text label="Reason, for its sender (optional)" />
      </Prompt>
    </div>
  );
}

/** `run` is the one that is on the page. Another that has started since is left alone. */
export function Stop({ agent, run: shown }: { agent: string; run: string | null }): VNode {
  const stop = async (): Promise<string> => {
    const { stopped, dropped } = await call("stop", { agent, run: shown ?? "" });
    const run = stopped ? `Stopped ${agent}'s run.` : `${agent} had no run under way.`;
    return dropped ? `${run} Dropped ${count(dropped, "pending wake")}.` : run;
  };
  return (
    <Action kind="danger" label={`Stop ${agent}`} run={stop}>
      Stop
    </Action>
  );
}

/** A pause holds only on the machine where it was made. */
export function nobodyWoken(): string {
  return `nobody is woken${glance.value?.machine ? ` on ${glance.value.machine}` : ""}`;
}

export function Pause({ paused }: { paused: boolean }): VNode {
  const toggle = async (): Promise<string> => {
    const { running } = await call(paused ? "resume" : "pause", {});
    if (paused) return "Wakes go on.";
    return `Paused: ${nobodyWoken()}.${running.length ? ` Still running: ${running.join(", ")}.` : ""}`;
  };
  return (
    <Action run={toggle}>
      <Icon name={paused ? "wake" : "pause"} />
      <span class="label">{paused ? "Resume" : "Pause"}</span>
    </Action>
  );
}
