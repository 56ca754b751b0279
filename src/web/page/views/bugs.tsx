import type { VNode } from "preact";
import { oneLine } from "../../../base/text";
import { useQuery } from "../api";
import { Badge, Card, Empty, FromTo, Head, Loaded, MemberFilter, Pager, Tabs, Time } from "../parts";
import { href, pageIn, type Route } from "../route";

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
