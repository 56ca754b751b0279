// What the operator can do to a task. Each action names the commit that is on the page.

import type { VNode } from "preact";
import type { TaskResult } from "../../../features/tasks/rules";
import { isOver, shortCommit, type Task } from "../../../features/tasks/task";
import type { Priority } from "../../../message/format";
import { wakes } from "../actions";
import { call, useQuery } from "../api";
import type { Fields } from "../drafts";
import { PrioritySelect, Prompt, Text } from "../form";
import { Action, agentNames } from "../parts";
import { href } from "../route";

function words({ id, state, owner, changed, wake }: TaskResult): string {
  const now = `${id} is ${state === "review" ? "in review" : state}${owner ? `, ${owner}'s` : ""}.`;
  return `${changed ? "" : "Nothing changed: "}${now}${wakes({ wake: wake.filter(({ agent }) => agent !== "operator") })}`;
}

const ROLE = "role ";

export function AddTask(): VNode {
  const roles = useQuery("page roles", {}).data ?? [];
  const add = async ({ title = "", body, to = "", after = "", priority, tried }: Fields): Promise<string> => {
    // An earlier try may have arrived, and only its answer been lost.
    const tasks = tried ? await call("task list", { all: true, limit: 0 }) : [];
    const earlier = tasks.find(
      (it) => it.creator === "operator" && it.title === title.trim() && it.created >= (tried ?? ""),
    );
    if (earlier) return `It was added the first time, as ${earlier.id}.`;
    const added = await call("task add", {
      ...{ title, body, after: after.match(/[^\s,]+/g) ?? [] },
      priority: (priority || undefined) as Priority | undefined,
      ...(to.startsWith(ROLE) ? { role: to.slice(ROLE.length) } : { owner: to || undefined }),
    });
    return `Added. ${words(added)}`;
  };
  const start = { to: roles.includes("developer") ? `${ROLE}developer` : "" };
  return (
    <Prompt kind="primary" label="Add task" verb="Add" title="Add a task" draft="task" start={start} send={add}>
      <label>
        Title
        <input name="title" required maxLength={200} autocomplete="off" data-text />
      </label>
      <Text label="Brief" name="body" />
      <div class="tools">
        <select name="to" aria-label="Who it is for">
          <option value="">for nobody yet</option>
          {roles.map((role) => (
            <option key={role} value={ROLE + role}>
              for any {role}
            </option>
          ))}
          {agentNames().map((name) => (
            <option key={name} value={name}>
              for {name}
            </option>
          ))}
        </select>
        <PrioritySelect />
        <input name="after" aria-label="After these tasks" placeholder="After: t1, t2" autocomplete="off" />
      </div>
    </Prompt>
  );
}

function Merge({ id, seen, at }: { id: string; seen: string; at: string }): VNode | null {
  const { data: others, error } = useQuery("page merged-with", { id });
  const merge = async (): Promise<string> => `Merged ${at} into ${(await call("task merge", { id, seen })).into}.`;
  if (!others && !error) return null;
  return others?.length ? (
    <Prompt kind="primary" label="Merge" title={`Merge ${at}`} draft={`merge ${id}`} send={merge}>
      <p>
        It is built on other tasks, whose work is merged with it:{" "}
        {others.map((other) => (
          <a key={other} href={href("tasks", other)}>
            {other}{" "}
          </a>
        ))}
      </p>
    </Prompt>
  ) : (
    <Action kind="primary" run={merge}>
      Merge
    </Action>
  );
}

/** `seen` is the commit whose change is on the page, or empty. */
export function TaskActions({ task, seen }: { task: Task; seen: string }): VNode | null {
  const { id, state, owner, landed, reason, blockedBy, tried } = task;
  if (isOver(state)) return null;
  const at = `${id} at ${shortCommit(seen)}`;
  const approve = (): Promise<string> => call("task approve", { id, commit: seen }).then(words);
  const unblock = ({ text, stop }: Fields): Promise<string> =>
    call("task unblock", { id, text, seen, on: stop ? blockedBy : undefined }).then(words);
  const assign = ({ to = "", text }: Fields): Promise<string> =>
    call("task assign", { id, to, text: text || (to === owner ? "Carry on" : undefined), seen }).then(words);
  return (
    <>
      {state === "review" && (
        <Action kind="primary" run={approve}>
          Approve
        </Action>
      )}
      {state === "approved" && <Merge {...{ id, seen, at }} />}
      {(state === "review" || state === "approved") && (
        <Prompt
          label="Reject"
          title={`Send back ${at}`}
          draft={`reject ${id}`}
          send={({ text }) => call("task reject", { id, text, seen }).then(words)}
        >
          <Text label="What must change" required />
        </Prompt>
      )}
      {state === "blocked" && (
        <Prompt
          kind="primary"
          label="Unblock"
          title={`Unblock ${id}`}
          draft={`unblock ${id}`}
          start={reason === null ? { stop: "on" } : {}}
          send={unblock}
        >
          <Text label="A note for its owner (optional)" />
          {blockedBy.length > 0 && (
            <label class="check">
              <input type="checkbox" name="stop" /> Stop waiting for {blockedBy.join(", ")}
            </label>
          )}
        </Prompt>
      )}
      {!landed && (
        <Prompt
          label="Assign"
          title={`Assign ${id}, or ask again`}
          draft={`assign ${id}`}
          start={{ to: owner ?? tried.at(-1) ?? "" }}
          send={assign}
        >
          <label>
            To
            <select name="to" required>
              {[...agentNames(), "operator"].map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
          <Text label="A note (optional)" />
        </Prompt>
      )}
      <Prompt
        kind="danger"
        label="Cancel task"
        title={`Cancel ${id}`}
        draft={`cancel ${id}`}
        send={({ text }) => call("task cancel", { id, text, seen }).then(words)}
      >
        <Text label="Reason (optional)" />
      </Prompt>
    </>
  );
}
