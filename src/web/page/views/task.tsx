// One task, with all that is needed to judge it.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { costText } from "../../../base/cost";
import { oneLine } from "../../../base/text";
import { type Check, nowOf, shortCommit, type TaskDetails, type TaskStep } from "../../../features/tasks/task";
import { homeMs, ONCE, useQuery } from "../api";
import { compact, duration } from "../format";
import { glance } from "../live";
import { Markdown } from "../markdown";
import { Badge, Card, Facts, Head, Loaded, Log, Who } from "../parts";
import { href, type Route } from "../route";
import { useStore } from "../store";
import { Time } from "../time";
import { Change } from "./diff";
import { RunLine } from "./run";
import { TaskActions } from "./task-actions";

const STEPS_SHOWN = 100;

function CheckLog({ digest }: { digest: string }): VNode {
  return (
    <Loaded query={useQuery("page check", { id: digest }, ONCE)}>
      {(text) => (text ? <Log text={text} label="The check's log" /> : <p class="quiet">It printed nothing.</p>)}
    </Loaded>
  );
}

function CheckRow({ check: { status, command, commit, date, seconds, flaky, digest } }: { check: Check }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details class="file" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Badge of={status} /> {flaky && <Badge of="flaky" />} <code>{oneLine(command, 200)}</code> on{" "}
        {shortCommit(commit)}
        {seconds !== undefined && `, ${duration(seconds)}`} <Time date={date} />
      </summary>
      {open && (digest ? <CheckLog digest={digest} /> : <p class="quiet">It has no log yet.</p>)}
    </details>
  );
}

function Evidence({ task: { id, check } }: { task: TaskDetails }): VNode {
  const { checks = [], runs = [] } = useQuery("page evidence", { id }, homeMs()).data ?? {};
  const all = check?.status === "running" ? [check, ...checks] : checks;
  return (
    <>
      {all.length > 0 && (
        <Card title="Checks">
          {all.map((it) => (
            <CheckRow key={it.date + it.status} check={it} />
          ))}
        </Card>
      )}
      {runs.length > 0 && (
        <Card title="Runs">
          {runs.map((run) => (
            <a key={run.id} class="row" href={href("runs", run.id)}>
              <span class="grow">
                <RunLine run={run} />
              </span>
              <Time date={run.started} />
            </a>
          ))}
        </Card>
      )}
    </>
  );
}

function History({ task: { history, creator, created } }: { task: TaskDetails }): VNode {
  const steps: TaskStep[] = [{ step: "add", by: creator, date: created }, ...history.slice(-STEPS_SHOWN)];
  return (
    <Card title="History">
      {steps.map(({ by, step, detail, text, date }, i) => (
        <div key={i} class="row step">
          <div class="grow">
            <Who name={by} /> {step} {oneLine(detail ?? "", 300)}
            {text && (by === "aipass" ? <Log text={text} label={step} /> : <Markdown text={text} />)}
          </div>
          <Time date={date} />
        </div>
      ))}
      {history.length > STEPS_SHOWN && <p class="quiet">Only the latest {STEPS_SHOWN} steps are shown.</p>}
    </Card>
  );
}

function Summary({ task, seen }: { task: TaskDetails; seen: string }): VNode {
  const { owner, creator, role, priority, after, review, landed, cost, thread, link, body } = task;
  const verdict = { approved: "Approved by", rejected: "Rejected by", none: "Reviewer" }[review?.verdict ?? "none"];
  return (
    <Card>
      <Facts
        of={{
          Owner: owner ? <Who name={owner} /> : "nobody",
          "Added by": <Who name={creator} />,
          Role: role,
          Priority: priority !== "normal" && priority,
          After:
            after.length > 0 &&
            after.map((it) => (
              <a key={it} href={href("tasks", it)}>
                {it}{" "}
              </a>
            )),
          Now: oneLine(nowOf(task), 500),
          Commit: seen && <code>{shortCommit(seen)}</code>,
          [verdict]: review && <Who name={review.reviewer} />,
          "Landed as": landed && <code>{shortCommit(landed)}</code>,
          Cost: cost?.runs.length && `${costText(cost)}, ${compact(cost.tokens)} tokens`,
          Mail: thread && <a href={href("mail", thread)}>Its thread</a>,
          About: link && <a href={href("mail", link)}>This message</a>,
        }}
      />
      {body && <Markdown text={body} />}
    </Card>
  );
}

function Review({ task }: { task: TaskDetails }): VNode {
  const { id, title, state, landed, review } = task;
  const latest = review?.commit ?? "";
  // The change on the page stays until the operator asks for the newer, so that a click never acts on an unseen one.
  const [seen, setSeen] = useState(latest);
  const stuck = useStore(glance)?.needs.find((need) => need.task === id && need.kind === "stalled");
  return (
    <>
      <Head title={`${id}: ${oneLine(title, 200)}`} back="tasks">
        <Badge of={landed && state === "approved" ? "landed" : state} />
        <TaskActions task={task} seen={seen} />
      </Head>
      {stuck && <p class="banner warn">{stuck.summary}</p>}
      {seen !== latest && (
        <p class="banner warn" role="alert">
          A newer commit is up for review, {shortCommit(latest)}.
          <button type="button" onClick={() => setSeen(latest)}>
            Show it
          </button>
        </p>
      )}
      <Summary task={task} seen={seen} />
      <div class={seen ? "columns review" : "narrow"}>
        {seen && <Change key={seen} id={id} seen={seen} />}
        <div class="loaded">
          <Evidence task={task} />
          <History task={task} />
        </div>
      </div>
    </>
  );
}

export function OneTask({ id }: Route & { id: string }): VNode {
  return <Loaded query={useQuery("task show", { id }, homeMs())}>{(task) => <Review task={task} />}</Loaded>;
}
