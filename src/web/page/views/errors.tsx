import type { VNode } from "preact";
import { oneLine, printable } from "../../../base/text";
import { NOTICE_WORDS, stateWord } from "../../../features/watch/words";
import { call, useQuery } from "../api";
import { compact, RANGES, spanOf } from "../format";
import { Action, Badge, Card, Empty, Facts, Head, Loaded, MemberFilter, Pager, scrolls, Tabs, Who } from "../parts";
import { Plot, Sparkline } from "../plot";
import { href, pageIn, type Route } from "../route";
import { Time } from "../time";

function OverTime({ bars, labels }: { bars: Record<string, number>[]; labels: string[] }): VNode {
  return (
    <Card title="Occurrences" tools={<Tabs param="range" options={Object.keys(RANGES)} />}>
      <Plot bars={bars} labels={labels} format={compact} none="None in this time." />
    </Card>
  );
}

export function Errors({ params }: Route): VNode {
  const [{ edges, labels }, owner, page] = [spanOf(params.range), params.who, pageIn(params)];
  return (
    <>
      <Head title="Errors">
        <MemberFilter label="Any owner" />
      </Head>
      <Loaded query={useQuery("page errors", { owner, edges, page })}>
        {({ rows, more, bars }) => (
          <>
            <OverTime
              bars={bars.map(({ owners }) => (owner ? { [owner]: owners[owner] ?? 0 } : owners))}
              labels={labels}
            />
            <Card>
              {rows.map((error) => (
                <a key={error.id} class="row listed" href={href("errors", error.id)}>
                  <span class="from-to short">
                    <Who name={error.owner} />
                  </span>
                  <span class="grow">
                    <strong class="clip">{oneLine(error.message, 200)}</strong>
                    <span class="clip faint">
                      {oneLine(error.file ?? error.log ?? `reported by ${error.source}`, 200)}
                    </span>
                  </span>
                  <Badge of={stateWord(error)} />
                  <Sparkline owner={error.owner} values={bars.map(({ errors }) => errors[error.id] ?? 0)} />
                  <span class="figure">{compact(error.count)}×</span>
                  <Time date={error.last} />
                </a>
              ))}
              {!rows.length && (
                <Empty
                  icon="done"
                  title="No errors"
                  hint="`aipass errors watch @AGENT` follows an agent's logs, and sends each new error to its owner."
                />
              )}
              <Pager page={page} more={more} />
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}

export function OneError({ id, params }: Route & { id: string }): VNode {
  const { edges, labels } = spanOf(params.range);
  const take = (step: "mute" | "unmute" | "resolve") => async (): Promise<string> =>
    `The error is now ${(await call(`errors ${step}`, { id })).state}.`;
  return (
    <Loaded query={useQuery("page error", { id, edges })}>
      {({ error, bars }) => (
        <>
          <Head title={oneLine(error.message, 200)} back="errors">
            <Badge of={stateWord(error)} />
            {error.state !== "resolved" && <Action run={take("resolve")}>Resolve</Action>}
            <Action run={take(error.state === "muted" ? "unmute" : "mute")}>
              {error.state === "muted" ? "Unmute" : "Mute"}
            </Action>
          </Head>
          <Card>
            <Facts
              of={{
                Owner: <Who name={error.owner} />,
                Seen: error.count.toLocaleString("en-US"),
                First: <Time date={error.first} />,
                Last: <Time date={error.last} />,
                Reopened: error.reopened && <Time date={error.reopened} />,
                File: error.file && <code>{oneLine(error.file, 300)}</code>,
                Log: error.log && <code>{oneLine(error.log, 300)}</code>,
                Report: error.report && <a href={href("mail", error.report)}>Its thread</a>,
              }}
            />
          </Card>
          <OverTime bars={bars.map(({ errors }) => ({ [error.owner]: errors[error.id] ?? 0 }))} labels={labels} />
          {error.notices.length > 0 && (
            <Card title="Who was told">
              {error.notices.map(({ step, to, date }) => (
                <div key={step + date} class="row">
                  <span class="grow">
                    {NOTICE_WORDS[step]} <Who name={to} />
                  </span>
                  <Time date={date} />
                </div>
              ))}
            </Card>
          )}
          {error.variants.length > 1 && (
            <Card title="Grouped as this one">
              <pre class="log" {...scrolls("The variants")}>
                {printable(error.variants.join("\n"))}
              </pre>
            </Card>
          )}
          <Card title="Sample">
            <pre class="log" {...scrolls("The sample")}>
              {printable(error.sample)}
            </pre>
          </Card>
        </>
      )}
    </Loaded>
  );
}
