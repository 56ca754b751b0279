import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { shortId } from "../../../message/id";
import type { ThreadMessage, ThreadPage } from "../../../monitor/history/threads";
import { count, oneLine } from "../../../team/text";
import { Decide } from "../actions";
import { call, useQuery } from "../api";
import { Reply } from "../compose";
import { compact } from "../format";
import { Icon } from "../icons";
import { Markdown } from "../markdown";
import { Action, agentNames, Badge, Card, FromTo, Head, Loaded, Pager, Time } from "../parts";
import { href, pageIn, type Route } from "../route";

const STATE_WORDS = { new: "unread", read: "read", done: "closed", held: "held", rejected: "rejected" };

function WholeBody({ id, body }: ThreadMessage): VNode {
  return <Markdown text={useQuery("body", { id }).data ?? body} />;
}

function Proof({ imported, commit, from }: ThreadMessage): VNode {
  const meaning = imported
    ? "The operator imported it. Its sender and date are only what the old files claimed."
    : `The writer took it from ${from}, and signed commit ${commit} of the audit.`;
  return (
    <span class={`proof ${imported ? "" : "verified"}`} title={meaning}>
      {!imported && <Icon name="signed" />}
      {imported ? "imported, sender not verified" : "verified"} <code>{commit.slice(0, 10)}</code>
    </span>
  );
}

function Letter({ message, thread, aimed }: { message: ThreadMessage; thread: string; aimed: boolean }): VNode {
  const { id, subject, kind, dispatch, priority, states, attachments = [], sentBy, woke } = message;
  const [whole, setWhole] = useState(false);
  const article = useRef<HTMLElement>(null);
  useEffect(() => {
    if (aimed) article.current?.scrollIntoView({ block: "nearest" });
  }, [aimed]);
  useEffect(() => {
    // If this fails, the message only stays unread.
    if (states.operator === "new") call("read", { id }).catch(() => {});
  }, [states.operator]);
  const close = async (): Promise<string> =>
    (await call("close", { id })).status === "closed" ? "Closed." : "Queued.";
  const held = Object.values(states).includes("held");
  const copies = Object.entries(states).map(([name, state]) => `${name}: ${STATE_WORDS[state]}`);
  return (
    <article ref={article} class="card letter">
      <header>
        <FromTo {...message} />
        {[kind, dispatch && "dispatch", priority !== "normal" && priority].map(
          (word) => word && <Badge key={word} of={word} />,
        )}
        <Proof {...message} />
        <Time date={message.date} />
      </header>
      {subject.replace(/^Re: /, "") !== thread && <h3>{oneLine(subject, 1000)}</h3>}
      {whole ? <WholeBody {...message} /> : <Markdown text={message.body} />}
      {message.cut && !whole && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show the whole message
        </button>
      )}
      {attachments.length > 0 && (
        <p class="attached faint">
          Attached: {attachments.map(({ name, size }) => `${oneLine(name)} (${compact(size)} bytes)`).join(", ")}.{" "}
          <code>aipass view {shortId(id)}</code> gives the paths.
        </p>
      )}
      {held && (
        <div class="banner warn">
          <span>Held: it passes between an agent that bypasses permissions and one that doesn't.</span>
          <Decide id={id} />
        </div>
      )}
      <footer>
        <code title={id}>{shortId(id)}</code>
        <span class="clip">{copies.join(" · ")}</span>
        {sentBy && <a href={href("runs", sentBy)}>The run that sent it</a>}
        {woke.map((run) => (
          <a key={run.id} href={href("runs", run.id)}>
            Woke {run.agent}
          </a>
        ))}
        {(states.operator === "new" || states.operator === "read") && (
          <Action kind="last" run={close}>
            Close
          </Action>
        )}
      </footer>
    </article>
  );
}

/** What the operator owes an answer to, or else the latest that can be answered. */
function toAnswer({ rows }: ThreadPage): ThreadMessage | undefined {
  const members = ["operator", ...agentNames()];
  const answerable = rows.filter(
    ({ from, states }) =>
      members.includes(from) && Object.values(states).some((it) => it !== "held" && it !== "rejected"),
  );
  return (
    answerable.findLast(({ dispatch, states }) => dispatch && (states.operator ?? "done") !== "done") ??
    answerable.at(-1)
  );
}

export function Thread({ id, params }: Route & { id: string }): VNode {
  return (
    <Loaded query={useQuery("thread", { id, page: params.page ? pageIn(params) : undefined })}>
      {(thread) => {
        const answered = toAnswer(thread);
        return (
          <div class="narrow">
            <Head title={oneLine(thread.subject, 1000)} back={["Mail", href("mail")]}>
              <span class="faint">{count(thread.count, "message")}</span>
            </Head>
            <Pager {...thread} />
            {thread.rows.map((message, i) => (
              <Letter key={message.id} message={message} thread={thread.subject} aimed={i > 0 && message.id === id} />
            ))}
            <Pager {...thread} />
            {answered && (
              <Card>
                <Reply to={answered} />
              </Card>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}
