import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { count, printable } from "../../../base/text";
import type { ThreadMessage, ThreadPage } from "../../../features/monitor/history/threads";
import { shortId } from "../../../message/id";
import { Decide } from "../actions";
import { call, useQuery } from "../api";
import { Reply, replyDraft } from "../compose";
import { drafts } from "../drafts";
import { Icon } from "../icons";
import { Markdown } from "../markdown";
import { Action, agentNames, Badge, FromTo, Head, Loaded, Pager } from "../parts";
import { href, pageIn, type Route } from "../route";
import { Time } from "../time";

import { Attachment } from "./attachment";
import { ReportState } from "./bugs";

const STATE_WORDS: Record<string, string> = { new: "unread", done: "closed" };

function isOpen({ states }: ThreadMessage): boolean {
  return states.operator === "new" || states.operator === "read";
}

function Proof({ imported, commit, from, via }: ThreadMessage): VNode {
  const meaning = imported
    ? "The operator imported it. Its sender and date are only what the old files claimed."
    : `The writer${via ? ` on ${via}` : ""} took it from ${from}. Here it is the signed commit ${commit}.`;
  return (
    <span class={`proof ${imported ? "" : "verified"}`} title={meaning}>
      {!imported && <Icon name="signed" />}
      {imported ? "imported, sender not verified" : `verified${via ? `, on ${via}` : ""}`}{" "}
      <code>{commit.slice(0, 10)}</code>
    </span>
  );
}

interface LetterProps {
  message: ThreadMessage;
  thread: string;
  aimed: boolean;
  /** Makes it the one that the reply answers. */
  answer?(): void;
}

function Letter({ message, thread, aimed, answer }: LetterProps): VNode {
  const { id, subject, kind, dispatch, priority, states, held, attachments = [], sentBy, woke } = message;
  const [whole, setWhole] = useState<string>();
  // Markdown can hide words that a model would read, so what is to be approved is shown as it was written.
  const [source, setSource] = useState(held);
  const [body, cut] = [whole ?? message.body, message.cut && whole === undefined];
  const showAll = async (): Promise<undefined> => void setWhole(await call("page body", { id }));
  const article = useRef<HTMLElement>(null);
  useEffect(() => {
    if (aimed) article.current?.scrollIntoView({ block: "nearest" });
  }, [aimed]);
  useEffect(() => {
    // If this fails, the message only stays unread.
    if (states.operator === "new") call("view", { id }).catch(() => {});
  }, [states.operator]);
  const close = async (): Promise<string> =>
    (await call("close", { ids: [id] })).status === "closed" ? "Closed." : "Queued.";
  const unknown = message.to.find((name) => states[name] === "held" && !agentNames().includes(name));
  const copies = Object.entries(states).map(([name, state]) => `${name}: ${STATE_WORDS[state] ?? state}`);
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
      {subject.replace(/^Re: /, "") !== thread && <h2>{printable(subject)}</h2>}
      {source ? <pre class="source">{printable(body)}</pre> : <Markdown text={body} />}
      {cut && (
        <Action kind="more" run={showAll}>
          Show the whole message
        </Action>
      )}
      {attachments.map((file, index) => (
        <Attachment key={index} {...file} id={id} index={index} />
      ))}
      {held && (
        <div class="banner warn">
          <span>
            {unknown
              ? `Held: the team has no agent ${unknown} on this machine.`
              : "Held: it passes between an agent that bypasses permissions and one that doesn't."}
          </span>
          {cut ? "Show all of it to decide." : <Decide id={id} />}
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
        <div class="tools last">
          <button type="button" class="plain" aria-pressed={source} onClick={() => setSource(!source)}>
            Source
          </button>
          {answer && (
            <button type="button" class="plain" onClick={answer}>
              Reply to this
            </button>
          )}
          {isOpen(message) && <Action run={close}>Close</Action>}
        </div>
      </footer>
    </article>
  );
}

function canAnswer({ from, dispatch, states }: ThreadMessage): boolean {
  return (from !== "aipass" || !!dispatch) && Object.values(states).some((it) => it !== "held" && it !== "rejected");
}

function Letters({ thread, id }: { thread: ThreadPage; id: string }): VNode {
  const [chosen, choose] = useState<ThreadMessage>();
  const answerable = thread.rows.filter(canAnswer);
  const questions = answerable.filter((it) => it.dispatch && isOpen(it));
  const drafted = answerable.filter((it) => drafts.value?.has(replyDraft(it)));
  const answered =
    chosen ??
    drafted.find((it) => it.id === id) ??
    drafted.at(-1) ??
    questions.find((it) => it.id === id) ??
    questions.at(-1) ??
    answerable.at(-1);
  const show = (sent: string): void => {
    choose(undefined);
    location.replace(href("mail", sent));
  };
  const answer = (message: ThreadMessage) => (): void => {
    choose(message);
    document.querySelector<HTMLElement>("main form textarea")?.focus();
  };
  return (
    <div class="narrow">
      <Head title={printable(thread.subject)} back="mail">
        <span class="faint">{count(thread.count, "message")}</span>
      </Head>
      {thread.report && <ReportState report={thread.report} />}
      <Pager {...thread} />
      {thread.rows.map((message, i) => (
        <Letter
          key={message.id}
          message={message}
          thread={thread.subject}
          aimed={i > 0 && message.id === id}
          answer={answerable.length > 1 && canAnswer(message) ? answer(message) : undefined}
        />
      ))}
      <Pager {...thread} />
      {answered && (
        // Once a reply is begun, new mail must not change whom it goes to.
        <div class="card" onFocusIn={() => choose((earlier) => earlier ?? answered)}>
          <Reply to={answered} onSent={show} />
        </div>
      )}
    </div>
  );
}

export function Thread({ id, params }: Route & { id: string }): VNode {
  const query = useQuery("page thread", { id, page: params.page ? pageIn(params) : undefined });
  return <Loaded query={query}>{(thread) => <Letters thread={thread} id={id} />}</Loaded>;
}
