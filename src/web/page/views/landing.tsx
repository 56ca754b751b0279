// What has landed and waits for the operator's merge, and what waits to land.
import type { VNode } from "preact";
import { costText } from "../../../base/cost";
import { count, oneLine } from "../../../base/text";
import type { LandingState } from "../../../features/monitor/history/tasks";
import { shortCommit, type Task } from "../../../features/tasks/task";
import { call } from "../api";
import { Prompt } from "../form";
import { Badge, Card, Few, Said, Who } from "../parts";
import { href } from "../route";

export function TaskRow({
  task,
  note,
  children,
}: {
  task: Pick<Task, "id" | "title" | "owner">;
  note?: string;
  children?: VNode;
}): VNode {
  return (
    <a class="row task" href={href("tasks", task.id)}>
      <span class="faint">{task.id}</span>
      <span class="grow">
        <strong>{oneLine(task.title, 200)}</strong>
        <span class="note faint">
          {task.owner && <Who name={task.owner} />} {oneLine(note ?? "", 300)}
        </span>
      </span>
      {children}
    </a>
  );
}

export function ToMerge({ landing: { toMerge, tip } }: { landing: LandingState }): VNode | null {
  if (!toMerge.length) return null;
  const seen = [...(tip ? [tip] : []), ...toMerge.map(({ review }) => review?.commit ?? "")];
  const what = `${count(toMerge.length, "task")} (${oneLine(toMerge.map(({ id }) => id).join(", "), 200)})${tip ? `, up to ${shortCommit(tip)}` : ""}`;
  const merge = async (): Promise<string> => {
    const { merged, into } = await call("task mergeAll", { seen });
    return merged.length ? `Merged ${count(merged.length, "task")} into ${into}.` : "Nothing waited for your merge.";
  };
  const publish = async (): Promise<string> => {
    const { remote, base, pullRequest } = await call("task publish", { seen });
    return `Pushed to ${remote}. ${pullRequest ? `Its pull request: ${pullRequest}` : `Open a pull request into ${base}.`}`;
  };
  const tools = (
    <>
      {tip && (
        <Prompt label="Publish" title="Publish what has landed" draft="publish" send={publish}>
          <p>This pushes {what} to the project's remote, and opens or updates a draft pull request.</p>
        </Prompt>
      )}
      <Prompt kind="primary" label="Merge all" verb="Merge" title="Merge all" draft="merge" send={merge}>
        <p>This merges {what} into the base, in your checkout. It pushes nothing.</p>
      </Prompt>
    </>
  );
  const rows = toMerge.map((task) => (
    <TaskRow
      key={task.id}
      task={task}
      note={`Approved by ${task.review?.reviewer}${task.check ? `; the check ${task.check.status}` : ""}`}
    >
      <span class="cost">{task.cost.runs.length > 0 && costText(task.cost)}</span>
    </TaskRow>
  ));
  return (
    <Card title={tip ? "Landed, to merge" : "Approved, to merge"} tools={tools}>
      <Few most={10} rows={rows} />
    </Card>
  );
}

export function Queue({ landing: { queue, obstacle } }: { landing: LandingState }): VNode {
  const rows = queue.map((task) => (
    <TaskRow key={task.id} task={task} note={task.reason ?? undefined}>
      <Badge
        of={task.state === "review" ? "check before review" : task.check?.status === "running" ? "landing" : "to land"}
      />
    </TaskRow>
  ));
  return (
    <Card title="Landing queue">
      <Few most={5} rows={rows} />
      {!queue.length && (
        <p class="quiet">
          <Said
            text={obstacle ? `Nothing lands by itself, because ${obstacle}` : "Nothing waits for a check, or to land."}
          />
        </p>
      )}
    </Card>
  );
}
