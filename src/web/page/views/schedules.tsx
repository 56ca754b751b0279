import type { VNode } from "preact";
import { oneLine } from "../../../base/text";
import { whenText } from "../../../verbs/schedules/text";
import { call, useQuery } from "../api";
import { Action, Card, Few, FromTo, Loaded, Said } from "../parts";
import { Time } from "../time";

export function Schedules(): VNode {
  const remove = (id: string) => (): Promise<string> =>
    call("schedule remove", { id }).then(() => "Removed the schedule.");
  return (
    <Card title="Schedules">
      <Loaded query={useQuery("schedule list", {})}>
        {(schedules) =>
          schedules.length ? (
            <Few
              most={8}
              rows={schedules.map((it) => (
                <div key={it.id} class="row task">
                  <span class="grow">
                    <strong class="clip">{oneLine(it.subject, 200)}</strong>
                    <span class="faint">
                      <FromTo from={it.from} to={[it.to]} />, {whenText(it)}
                      {it.if && (
                        <>
                          {" "}
                          if <code>{oneLine(it.if, 200)}</code>
                        </>
                      )}
                      {it.last && `; last: ${oneLine(it.last.outcome, 200)}`}
                    </span>
                  </span>
                  <Time date={it.next} />
                  <Action kind="danger" label={`Remove ${oneLine(it.subject)}`} run={remove(it.id)}>
                    Remove
                  </Action>
                </div>
              ))}
            />
          ) : (
            <p class="quiet">
              <Said text="There are none. `aipass schedule add` dispatches at a time, or again and again." />
            </p>
          )
        }
      </Loaded>
    </Card>
  );
}
