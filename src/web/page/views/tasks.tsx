import type { VNode } from "preact";
import { oneLine } from "../../../base/text";
import { nowOf, type Task, type TaskState } from "../../../features/tasks/task";
import type { AnswerOf } from "../../calls";
import { homeMs, type Query, useQuery } from "../api";
import { Badge, Empty, Head, Loaded, MemberFilter, Pager, Tabs, Who } from "../parts";
import { href, hrefWith, pageIn, type Route } from "../route";

import { Queue, ToMerge } from "./landing";
import { Schedules } from "./schedules";
import { AddTask } from "./task-actions";

const COLUMNS: [TaskState, string][] = [
  ["open", "Open"],
  ["blocked", "Blocked"],
  ["claimed", "In progress"],
  ["review", "In review"],
  ["approved", "Approved"],
  ["done", "Done"],
];
const IN_COLUMN = 12;

function Ticket({ task }: { task: Task }): VNode {
  const { id, title, owner, priority } = task;
  const note = task.landed ? "has landed" : nowOf(task);
  return (
    <a class="card ticket" href={href("tasks", id)}>
      <span class="line">
        <span class="faint">{id}</span>
        {priority !== "normal" && <Badge of={priority} />}
      </span>
      <strong>{oneLine(title, 200)}</strong>
      {note && <span class="faint">{oneLine(note, 200)}</span>}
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
    query: useQuery("page tasks", { state, owner }, homeMs()),
  }));
  const error = columns.find(({ query }) => query.error)?.query.error;
  if (error) return <Empty icon="error" title="That can't be shown" hint={error} />;
  if (columns.every(({ query }) => query.data?.rows.length === 0))
    return <Empty icon="task" title="No tasks" hint="Press Add task to give the team work." />;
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
    <Loaded query={useQuery("page tasks", { state, owner: params.who, page }, homeMs())}>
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
  const landing = useQuery("page landing", {}, homeMs()).data;
  return (
    <>
      <Head title="Tasks">
        <Tabs param="state" options={[...new Set(["Board", "done", "cancelled", state])]} />
        <MemberFilter label="Any owner" />
        <AddTask />
      </Head>
      {state === "Board" && (
        <div class="columns">
          {landing && <Queue landing={landing} />}
          <Schedules />
        </div>
      )}
      {state === "Board" ? <Columns owner={who} /> : <OfState {...route} state={state as TaskState} />}
      {state === "Board" && landing && <ToMerge landing={landing} />}
    </>
  );
}
