// What waits for the operator. Each row leads to where it is dealt with.
import type { VNode } from "preact";
import type { Concerns, Need } from "../../../features/monitor/entry";
import { wakes } from "../actions";
import { call } from "../api";
import { Action, Badge, Few } from "../parts";
import { href } from "../route";
import { Time } from "../time";

export function placeOf({ message, run, task, error }: Concerns): string | undefined {
  const places = Object.entries({ errors: error, tasks: task, runs: run, mail: message });
  const place = places.find(([, id]) => id);
  return place && href(...place);
}

function Remedy({ need: { command, message: id = "" } }: { need: Need }): VNode | null {
  const again = async (): Promise<string> => `Asked again.${wakes(await call("wake", { id }))}`;
  const drop = (): Promise<string> => call("wake", { id, drop: true }).then(() => "No answer is expected any more.");
  if (command === "aipass resume")
    return <Action run={() => call("resume", {}).then(() => "Trying again.")}>Try now</Action>;
  if (!command?.startsWith("aipass wake ")) return null;
  return (
    <>
      {!command.endsWith("--drop") && <Action run={again}>Wake again</Action>}
      <Action run={drop}>Give up</Action>
    </>
  );
}

function NeedRow({ need }: { need: Need }): VNode {
  const { kind, summary, date, command, message } = need;
  const place = kind === "held" || kind === "question" ? href("mail", message) : placeOf(need);
  return (
    <div class="row need">
      <a class="fill grow line" href={place}>
        <Badge of={kind} />
        <span class="grow">
          {summary}
          {command && !place && <code>{command}</code>}
        </span>
      </a>
      <Remedy need={need} />
      <Time date={date} />
    </div>
  );
}

export function NeedRows({ needs, most }: { needs: Need[]; most: number }): VNode {
  return <Few most={most} rows={needs.map((need) => <NeedRow key={need.id} need={need} />)} />;
}
