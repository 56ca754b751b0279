import type { VNode } from "preact";
import { oneLine } from "../../../base/text";
import { shortCommit, type Task, type TaskState, waitsFor } from "../../../features/tasks/task";
import type { AnswerOf } from "../../calls";
import { type Query, useQuery } from "../api";
import { glance } from "../live";
import { Markdown } from "../markdown";
import { Badge, Card, Empty, Facts, Head, Loaded, MemberFilter, Pager, Tabs, Time, Who } from "../parts";
import { href, hrefWith, pageIn, type Route } from "../route";

const COLUMNS: [TaskState, string][] = [
  ["open", "Open"],
  ["blocked", "Blocked"],
  ["claimed", "In progress"],
  ["review", "In review"],
  ["approved", "To merge"],
  ["done", "Done"],
];
const IN_COLUMN = 12;

/** A change on the home machine makes no commit on the others, so they must ask. */
const refreshMs = (): number => (glance.value?.machine ? 10_000 : 0);

function Ticket({ task }: { task: Task }): VNode {
  const { id, title, owner, priority, reason } = task;
  const note = reason ?? waitsFor(task);
  return (
    <a class="card ticket" href={href("tasks", id)}>
      <span class="line">
        <span class="faint">{id}</span>
        {priority !== "normal" && <Badge of={priority} />}
      </span>
      <strong>{oneLine(title, 200)}</strong>
      {note && <span class="faint">{oneLine(note)}</span>}
      {owner && <Who name={owner} />}
    </a>
  );
}

function Column({
  state,
  title,
  query,
}: {
  state: TaskState;
  title: string;
  query: Query<AnswerOf<"page tasks">>;
}): VNode {
  return (
    <Loaded query={query}>
      {({ rows, more }) => (
        <section class="column" aria-label={title}>
          <h2>
            {title} <span class="faint">{`${rows.length}${more ? "+" : ""}`}</span>
          </h2>
          {rows.slice(0, IN_COLUMN).map((task) => (
            <Ticket key={task.id} task={task} />
          ))}
          {rows.length > IN_COLUMN && <a href={hrefWith({ state })}>See them all</a>}
        </section>
      )}
    </Loaded>
  );
}

function Columns({ owner }: { owner?: string }): VNode {
  const columns = COLUMNS.map(([state, title]) => ({
    state,
    title,
    query: useQuery("page tasks", { state, owner }, refreshMs()),
  }));
  const error = columns.find(({ query }) => query.error)?.query.error;
  if (error) return <Empty icon="error" title="That can't be shown" hint={error} />;
  if (columns.every(({ query }) => query.data?.rows.length === 0))
    return (
      <Empty
        icon="task"
        title="No tasks"
        hint='Add one with `aipass task add "TITLE"`. Agents claim them from there.'
      />
    );
  return (
    <div class="board">
      {columns.map((column) => (
        <Column key={column.state} {...column} />
      ))}
    </div>
  );
}

function OfState({ state, params }: Route & { state: TaskState }): VNode {
  const page = pageIn(params);
  return (
    <Loaded query={useQuery("page tasks", { state, owner: params.who, page }, refreshMs())}>
      {({ rows, more }) => (
        <>
          <div class="tickets">
            {rows.map((task) => (
              <Ticket key={task.id} task={task} />
            ))}
          </div>
          {!rows.length && <Empty icon="task" title={`No task is ${state}`} hint="The board shows the others." />}
          <Pager page={page} more={more} />
        </>
      )}
    </Loaded>
  );
}

export function Board(route: Route): VNode {
  const { state = "Board", who } = route.params;
  return (
    <>
      <Head title="Tasks">
        <Tabs param="state" options={[...new Set(["Board", "done", "cancelled", state])]} />
        <MemberFilter label="Any owner" />
      </Head>
      {state === "Board" ? <Columns owner={who} /> : <OfState {...route} state={state as TaskState} />}
    </>
  );
}

export function OneTask({ id }: Route & { id: string }): VNode {
  return (
    <Loaded query={useQuery("task show", { id }, refreshMs())}>
      {(task) => (
        <div class="narrow">
          <Head title={`${task.id}: ${oneLine(task.title, 200)}`} back={["Tasks", href("tasks")]}>
            <Badge of={task.state} />
          </Head>
          <Card>
            <Facts
              of={{
                Owner: task.owner ? <Who name={task.owner} /> : "nobody",
                "Added by": <Who name={task.creator} />,
                Priority: task.priority,
                After:
                  task.after.length > 0 &&
                  task.after.map((it) => (
                    <a key={it} href={href("tasks", it)}>
                      {it}{" "}
                    </a>
                  )),
                Now: oneLine(task.reason ?? waitsFor(task), 300),
                Commit: task.review && <code>{shortCommit(task.review.commit)}</code>,
                "To merge": task.state === "approved" && <code>aipass task merge {task.id}</code>,
                Mail: task.thread && <a href={href("mail", task.thread)}>Its thread</a>,
                About: task.link && <a href={href("mail", task.link)}>This message</a>,
              }}
            />
            {task.body && <Markdown text={task.body} />}
          </Card>
          <Card title="History">
            {[{ step: "add", by: task.creator, date: task.created }, ...task.history.slice(-100)].map(
              (step: (typeof task.history)[number], i) => (
                <div key={i} class="row step">
                  <span class="grow">
                    <span class="line">
                      <Who name={step.by} /> {step.step} {oneLine(step.detail ?? "")}
                    </span>
                    {step.text && <Markdown text={step.text} />}
                  </span>
                  <Time date={step.date} />
                </div>
              ),
            )}
            {task.history.length > 100 && <p class="quiet">Only the latest 100 steps are shown.</p>}
          </Card>
        </div>
      )}
    </Loaded>
  );
}
