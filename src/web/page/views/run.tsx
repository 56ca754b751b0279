// One run: why it happened, what came of it, and its log.

import type { VNode } from "preact";
import { costText, totalCost } from "../../../base/cost";
import { count, oneLine } from "../../../base/text";
import type { Chain, ChainRun, Link } from "../../../features/monitor/history/chain";
import type { RunEntry } from "../../../features/wake/rules";
import { shortId } from "../../../message/id";
import { Stop } from "../actions";
import { useQuery } from "../api";
import { compact, cost } from "../format";
import { Icon } from "../icons";
import { Badge, Card, Facts, FromTo, Head, Loaded, Log, Pager, Tabs, Who } from "../parts";
import { href, pageIn, type Route } from "../route";
import { Time, Took } from "../time";

const LOG_REFRESH_MS = 1500;

export function RunLine({ run }: { run: ChainRun }): VNode {
  return (
    <span class="line">
      <Who name={run.agent} /> <Badge of={run.outcome} /> <b>{cost(run)}</b>
    </span>
  );
}

function Step({ link, current }: { link: Link; current: string }): VNode {
  if ("error" in link) {
    const { id, message, count: times, source, first } = link.error;
    return (
      <li class="error">
        <Icon name="error" />
        <a href={href("errors", id)}>
          <small>
            Error, seen {count(times, "time")} by {source} <Time date={first} />
          </small>
          {oneLine(message, 200)}
        </a>
      </li>
    );
  }
  if ("run" in link) {
    const { run } = link;
    return (
      <li class={run.id === current ? "current" : ""}>
        <Icon name="wake" />
        <a href={href("runs", run.id)}>
          <small>
            {run.id === current ? "This run" : "Run"} <Time date={run.started} />
          </small>
          <RunLine run={run} />
        </a>
      </li>
    );
  }
  const { mail, woke = [] } = link;
  return (
    <li>
      <Icon name="mail" />
      <a href={href("mail", mail.id)}>
        <small>
          {mail.dispatch ? "Dispatch" : mail.in_reply_to ? "Reply" : "Mail"} <FromTo {...mail} />{" "}
          <Time date={mail.date} />
        </small>
        {oneLine(mail.subject, 200)}
      </a>
      {woke.map((run) => (
        <a key={run.id} class="line woke" href={href("runs", run.id)}>
          which woke <RunLine run={run} />
        </a>
      ))}
    </li>
  );
}

function ChainCard({ chain: { links, cut }, current }: { chain: Chain; current: string }): VNode {
  const all = links.flatMap((link) => ("run" in link ? link.run : "mail" in link ? (link.woke ?? []) : []));
  const runs = [...new Map(all.map((run) => [run.id, run])).values()];
  const total = cost(totalCost(runs));
  return (
    <Card
      title="Cause and effect"
      tools={<span class="faint">{[count(runs.length, "run"), total].filter(Boolean).join(" · ")}</span>}
    >
      <ol class="chain">
        {links.map((link, i) => (
          <Step key={i} link={link} current={current} />
        ))}
      </ol>
      {cut && <p class="quiet">The chain is longer than this. Its first run and its threads show more.</p>}
    </Card>
  );
}

function RunLog({ run: { id, ended, runtime }, params }: Route & { run: RunEntry }): VNode {
  const [page, running, plain] = [pageIn(params), !ended, runtime === "command"];
  const raw = plain || params.log === "Raw";
  const none = running
    ? "It has printed nothing yet."
    : "It printed nothing, or its log is gone: the latest 200 are kept.";
  return (
    <Card title="Log" tools={!plain && <Tabs param="log" options={["Readable", "Raw"]} />}>
      <Loaded query={useQuery("page log", { id, page, raw }, running ? LOG_REFRESH_MS : 0)}>
        {({ text, more }) => (
          <>
            {text ? <Log text={text} label="The log" /> : <p class="quiet">{none}</p>}
            <Pager page={page} more={more} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function Run(route: Route & { id: string }): VNode {
  return (
    <Loaded query={useQuery("page run", { id: route.id })}>
      {({ run, chain }) => (
        <>
          <Head title={`${run.agent}'s run ${shortId(run.id)}`} back="runs">
            <Badge of={run.outcome} />
            {!run.ended && <Stop agent={run.agent} run={run.id} />}
          </Head>
          <Card>
            <Facts
              of={{
                Started: new Date(run.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
                [run.ended ? "Took" : "So far"]: <Took {...run} />,
                Cost: run.ended && costText(run),
                Tokens: run.tokens && compact(run.tokens),
                Turns: run.turns,
                Runtime: `${run.runtime}${run.resumed ? ", resumed" : ""}`,
                // No sandbox confines a plain command.
                Trust: run.runtime !== "command" && run.trust,
                "Why it ended": run.reason,
                Note: run.note,
              }}
            />
          </Card>
          <div class="columns">
            <ChainCard chain={chain} current={run.id} />
            <RunLog {...route} run={run} />
          </div>
        </>
      )}
    </Loaded>
  );
}
