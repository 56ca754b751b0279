import type { VNode } from "preact";
import { costText, shortCost, totalCost } from "../../../base/cost";
import { money, oneLine } from "../../../base/text";
import { useQuery } from "../api";
import { compact, RANGES, spanOf } from "../format";
import { Badge, Card, Empty, Head, Loaded, MemberFilter, Pager, Tabs, Who } from "../parts";
import { Plot } from "../plot";
import { href, pageIn, type Route } from "../route";
import { Time, Took } from "../time";

const MEASURES = { dollars: money, tokens: compact, runs: compact };

function Spend({ params: { who, range, measure } }: Route): VNode {
  const { edges, labels, hours } = spanOf(range);
  const field = measure === "tokens" || measure === "runs" ? measure : "dollars";
  const tools = (
    <>
      <Tabs param="measure" options={Object.keys(MEASURES)} />
      <Tabs param="range" options={Object.keys(RANGES)} />
    </>
  );
  return (
    <Card title="Spend" tools={tools}>
      <Loaded query={useQuery("page spend", { edges, hours })}>
        {(spent) => (
          <Plot
            bars={spent.map((bar) =>
              Object.fromEntries(bar.filter(({ agent }) => !who || agent === who).map((it) => [it.agent, it[field]])),
            )}
            labels={labels}
            total={
              field === "dollars"
                ? costText(totalCost(spent.flat().filter(({ agent }) => !who || agent === who)))
                : undefined
            }
            format={MEASURES[field]}
            none={`No ${field} were counted in this time.${field === "dollars" && spent.flat().some(({ unpriced }) => unpriced) ? " The cost of some runs is unknown." : ""}`}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Runs(route: Route): VNode {
  const page = pageIn(route.params);
  return (
    <>
      <Head title="Runs">
        <MemberFilter />
      </Head>
      <Spend {...route} />
      <Loaded query={useQuery("page runs", { agent: route.params.who, page })}>
        {({ rows, more }) => (
          <Card>
            {rows.map((run) => (
              <a key={run.id} class="row listed" href={href("runs", run.id)}>
                <span class="from-to short">
                  <Who name={run.agent} />
                </span>
                <span class="grow line">
                  <strong class="clip">{oneLine(run.cause[0]?.subject ?? "", 200)}</strong>
                  {run.cause.length > 1 && <span class="faint">+{run.cause.length - 1}</span>}
                </span>
                <Badge of={run.outcome} />
                <span class="figure faint wide">
                  <Took {...run} />
                </span>
                <span class="figure">{run.ended && shortCost(run)}</span>
                <Time date={run.started} />
              </a>
            ))}
            {!rows.length && (
              <Empty
                icon="wake"
                title="No runs yet"
                hint="A dispatch to a stopped agent starts one. Press Write, then Dispatch."
              />
            )}
            <Pager page={page} more={more} />
          </Card>
        )}
      </Loaded>
    </>
  );
}
