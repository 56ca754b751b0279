import type { VNode } from "preact";
import { oneLine } from "../../../base/text";
import type { ReportEntry } from "../../../features/mail/reports";
import { wakes } from "../actions";
import { call, useQuery } from "../api";
import type { Fields } from "../drafts";
import { Prompt, Text } from "../form";
import { Badge, Card, Empty, FromTo, Head, Loaded, MemberFilter, Pager, Tabs, Who } from "../parts";
import { href, pageIn, type Route } from "../route";
import { Time } from "../time";

export function Bugs({ params }: Route): VNode {
  const [page, open] = [pageIn(params), params.show === "Open"];
  return (
    <>
      <Head title="Bug reports">
        <Tabs param="show" options={["All", "Open"]} />
        <MemberFilter label="Any owner" />
      </Head>
      <Loaded query={useQuery("page bugs", { owner: params.who, open, page })}>
        {({ rows, more }) => (
          <Card>
            {rows.map(({ id, kind, state, from, owner, subject, date, ref }) => (
              <a key={id} class="row listed" href={href("mail", id)}>
                <FromTo from={from} to={[owner]} />
                <span class="grow line">
                  <strong class="clip">{subject}</strong>
                  {kind !== "bug" && <Badge of={kind} />}
                  {ref && <code>{oneLine(ref, 24)}</code>}
                </span>
                <Badge of={state} />
                <Time date={date} />
              </a>
            ))}
            {!rows.length && (
              <Empty
                icon="bug"
                title={open ? "No open reports" : "No reports"}
                hint="An agent that finds a fault in another's code reports it with `aipass bug`."
              />
            )}
            <Pager page={page} more={more} />
          </Card>
        )}
      </Loaded>
    </>
  );
}

/** Above a report's thread. */
export function ReportState({ report: { id, kind, state, owner, ref } }: { report: ReportEntry }): VNode {
  const end =
    (as: "fixed" | "wontfix" | "duplicate") =>
    async ({ ref, text }: Fields): Promise<string> => {
      const { status, reason, wake } = await call("resolve", { id, as, ref: ref || undefined, note: text });
      return status === "queued" ? `Queued, and not yet ended: ${reason}.` : `Ended as ${as}.${wakes({ wake })}`;
    };
  const prompt = (as: "fixed" | "wontfix" | "duplicate", label: string, asks?: string): VNode => (
    <Prompt label={label} verb="End it" title={`End this ${kind}: ${label}`} draft={`${as} ${id}`} send={end(as)}>
      {asks && (
        <label>
          {asks}
          <input name="ref" required={as === "duplicate"} autocomplete="off" />
        </label>
      )}
      <Text label="A note (optional)" />
    </Prompt>
  );
  return (
    <section class="card" aria-label="The report">
      <div class="row task">
        <span class="grow">
          This {kind} for <Who name={owner} /> is <Badge of={state} /> {ref && <code>{oneLine(ref, 80)}</code>}
        </span>
        {["open", "needs-info", "closed"].includes(state) && (
          <div class="tools">
            {prompt("fixed", "Fixed", "The commit or URL of the fix (optional)")}
            {prompt("wontfix", "Won't fix")}
            {prompt("duplicate", "Duplicate", "The id of the report that it repeats")}
          </div>
        )}
      </div>
    </section>
  );
}
