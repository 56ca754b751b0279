// What has happened since the operator last looked, and what waits for them.
import type { VNode } from "preact";
import { costText } from "../../../base/cost";
import { count } from "../../../base/text";
import { isStuck, whySentBack } from "../../../features/monitor/entry";
import type { TaskNews } from "../../../features/monitor/work";
import { homeMs, useQuery } from "../api";
import { compact, when } from "../format";
import { glance } from "../live";
import { Action, Card, Empty, Few, Head, Loaded, Tabs } from "../parts";
import { href, type Route } from "../route";
import { useStore } from "../store";
import { lastLooked, markSeen } from "../visit";
import { TaskRow, ToMerge } from "./landing";
import { NeedRows } from "./needs";

const RANGES: Record<string, string | undefined> = { "last look": undefined, "24 hours": "24h", "7 days": "7d" };

function Tasks({
  title,
  tasks,
  noteOf,
}: {
  title: string;
  tasks: TaskNews[];
  noteOf(task: TaskNews): string;
}): VNode | null {
  const rows = tasks.map((task) => (
    <TaskRow key={task.id} task={task} note={noteOf(task)}>
      <span class="cost">{task.cost.runs.length > 0 && costText(task.cost)}</span>
    </TaskRow>
  ));
  return tasks.length ? (
    <Card title={title}>
      <Few most={10} rows={rows} />
    </Card>
  ) : null;
}

function Figure({
  value,
  label,
  tone = "",
  to,
}: {
  value: string | number;
  label: string;
  tone?: string;
  to?: string;
}): VNode {
  return (
    <a class={`card big ${value ? tone : ""}`} href={to}>
      <strong>{value}</strong> {label}
    </a>
  );
}

function Night({ since }: { since: string }): VNode {
  const { needs = [] } = useStore(glance) ?? {};
  const landing = useQuery("page landing", {}, homeMs()).data;
  const toMerge = new Set(landing?.toMerge.map(({ id }) => id));
  const stuck = needs.filter(isStuck);
  const decisions = needs.filter((need) => !isStuck(need) && !(need.kind === "review" && toMerge.has(need.task ?? "")));
  return (
    <Loaded query={useQuery("page news", { since })}>
      {({ since: start, tasks, runs, cost }) => {
        const finished = tasks.filter((task) => task.finished);
        const sentBack = tasks.filter((task) => task.sentBack.length);
        return (
          <>
            <p class="faint">Since {when(new Date(start))}</p>
            <div class="figures">
              <Figure
                value={finished.filter(({ landed }) => landed).length}
                label="landed"
                tone="good"
                to={href("tasks")}
              />
              <Figure value={decisions.length + toMerge.size} label="to decide" tone="info" />
              <Figure value={stuck.length} label="stuck" tone="warn" />
              <Figure
                value={costText(cost)}
                label={`${count(runs, "run")}, ${compact(cost.tokens)} tokens`}
                to={href("runs")}
              />
            </div>
            <div class="columns">
              <div>
                {landing && <ToMerge landing={landing} />}
                <Tasks
                  title="Finished"
                  tasks={finished.filter(({ id }) => !toMerge.has(id))}
                  noteOf={({ landed, state }) => (landed && state === "done" ? "Landed and merged" : "")}
                />
                <Tasks
                  title="Sent back"
                  tasks={sentBack}
                  noteOf={(task) =>
                    `${task.sentBack.map(whySentBack).join("; ").replace(/\.$/, "")}. Now ${task.landed ? "landed" : task.state}.`
                  }
                />
                {!toMerge.size && !finished.length && !sentBack.length && (
                  <Card>
                    <Empty
                      icon="task"
                      title="No work has finished in this time"
                      hint="The board shows what is under way."
                    />
                  </Card>
                )}
              </div>
              <div>
                {stuck.length > 0 && (
                  <Card title="Stuck">
                    <NeedRows needs={stuck} most={8} />
                  </Card>
                )}
                <Card title="For you to decide">
                  <NeedRows needs={decisions} most={8} />
                  {!decisions.length && (
                    <Empty
                      icon="done"
                      title={needs.length ? "Nothing else waits for you" : "Nothing waits for you"}
                      hint="Questions, reviews and held mail show here."
                    />
                  )}
                </Card>
              </div>
            </div>
          </>
        );
      }}
    </Loaded>
  );
}

export function Morning({ params }: Route): VNode {
  const looked = useStore(lastLooked);
  const since = RANGES[params.since ?? ""] ?? looked;
  return (
    <>
      <Head title="Morning">
        <Tabs param="since" options={Object.keys(RANGES)} />
        {since === looked && <Action run={() => markSeen().then(() => undefined)}>Mark as seen</Action>}
      </Head>
      {since && <Night since={since} />}
    </>
  );
}
