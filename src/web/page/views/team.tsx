import type { VNode } from "preact";
import { totalCost } from "../../../base/cost";
import { count } from "../../../base/text";
import type { AgentLine, FeedKind } from "../../../features/monitor/entry";
import { Stop } from "../actions";
import { write } from "../compose";
import { cost } from "../format";
import { Icon } from "../icons";
import { feed, glance } from "../live";
import { Card, Empty, Few, Head, MemberFilter, scrolls, Who } from "../parts";
import { href, hrefWith, type Route } from "../route";
import { useStore } from "../store";
import { Time } from "../time";
import { Graph } from "./graph";
import { NeedRows, placeOf } from "./needs";

const STATES: AgentLine["state"][] = ["waiting", "working", "idle", "stopped"];
const FEED_FILTERS: FeedKind[] = ["mail", "wake", "tool", "refusal", "error", "task", "done"];
const FEED_SHOWN = 40;

function AgentRow({ agent, pending }: { agent: AgentLine; pending: boolean }): VNode {
  const { name, role, state, doing, run, task, unread } = agent;
  return (
    <div class="row agent">
      <a
        class="fill grow"
        href={placeOf({ run: run ?? undefined, task: task ?? undefined }) ?? href("mail", null, { who: name })}
      >
        <span class="line">
          <Who name={name} />
          <span class={`state ${state}`}>{state === "waiting" ? "at a prompt" : state}</span>
          <span class="faint">
            {[unread && `${unread.toLocaleString("en-US")} unread`, cost(agent)].filter(Boolean).join(" · ")}
          </span>
        </span>
        <span class={`clip ${doing ? "" : "faint"}`} title={doing}>
          {doing || role}
        </span>
      </a>
      {(run || pending) && <Stop agent={name} run={run} />}
      <button
        type="button"
        class="plain"
        aria-label={`Write to ${name}`}
        title={`Write to ${name}`}
        onClick={() => write(name)}
      >
        <Icon name="write" />
      </button>
    </div>
  );
}

function Feed({ params: { who, kind = "" } }: Route): VNode {
  const kinds: string[] = kind ? [kind] : FEED_FILTERS;
  const entries = useStore(feed).filter((entry) => kinds.includes(entry.kind) && (!who || entry.agents.includes(who)));
  const tools = (
    <>
      <MemberFilter />
      <select
        aria-label="Kind"
        value={kind}
        onChange={(event) => location.assign(hrefWith({ kind: event.currentTarget.value }))}
      >
        <option value="">All kinds</option>
        {[...FEED_FILTERS, "other"].map((it) => (
          <option key={it}>{it}</option>
        ))}
      </select>
    </>
  );
  return (
    <Card title="Activity" tools={tools}>
      <div class="feed" {...scrolls("Events")}>
        {entries
          .slice(-FEED_SHOWN)
          .reverse()
          .map((entry) => (
            <a
              key={entry.commit ?? entry.date + entry.summary}
              class={`row ${entry.kind}`}
              href={placeOf(entry)}
              title={entry.summary}
            >
              <Icon name={entry.kind} />
              <span class="event">{entry.event}</span>
              <span class="grow clip">{entry.summary}</span>
              <Time date={entry.date} />
            </a>
          ))}
      </div>
      {!entries.length && (
        <Empty icon="tool" title="Nothing lately" hint="Mail, wakes, tool calls and errors show here as they happen." />
      )}
    </Card>
  );
}

export function Team(route: Route): VNode {
  const { agents = [], needs = [], pending = {} } = useStore(glance) ?? {};
  // A small team keeps its order, so that no button moves from under the pointer.
  const listed =
    agents.length > 8 ? agents.toSorted((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state)) : agents;
  const working = agents.filter(({ state }) => state === "working").length;
  const spent = cost(totalCost(agents));
  return (
    <>
      <Head title="Team">
        <span class="faint">
          {working} of {count(agents.length, "agent")} working{spent && ` · ${spent} today`}
        </span>
      </Head>
      <div class="columns">
        <div>
          <Card title="Needs you">
            <NeedRows needs={needs} most={5} />
            {!needs.length && (
              <Empty
                icon="done"
                title="Nothing waits for you"
                hint="Questions, held mail, escalations and limits reached show here."
              />
            )}
          </Card>
          <Card title="Agents">
            <Few
              most={8}
              rows={listed.map((agent) => (
                <AgentRow key={agent.name} agent={agent} pending={Object.hasOwn(pending, agent.name)} />
              ))}
            />
            {!agents.length && <Empty icon="team" title="No agents yet" hint="Add one with `aipass agent add NAME`." />}
          </Card>
        </div>
        <div>
          <Graph agents={agents} />
          <Feed {...route} />
        </div>
      </div>
    </>
  );
}
