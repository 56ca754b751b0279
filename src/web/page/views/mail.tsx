import type { VNode } from "preact";
import { oneLine } from "../../../base/text";
import type { Found } from "../../../features/mail/finding";
import type { ThreadRow } from "../../../features/monitor/history/threads";
import { useQuery } from "../api";
import { Badge, Card, Empty, FromTo, Head, Loaded, MemberFilter, Pager, Who } from "../parts";
import { href, pageIn, type Route } from "../route";
import { Time } from "../time";

function ThreadLine({ row: { subject, kind, count, last, preview, unread, held } }: { row: ThreadRow }): VNode {
  return (
    <a class={`row listed ${unread ? "unread" : ""}`} href={href("mail", last.id)}>
      <FromTo {...last} />
      <span class="grow">
        <span class="line">
          <strong class="clip">{oneLine(subject, 200)}</strong>
          {count > 1 && <span class="faint">({count})</span>}
          {kind && <Badge of={kind} />}
          {held && <Badge of="held" />}
          {unread && <Badge of="new" />}
        </span>
        <span class="clip faint">{oneLine(preview.replace(/^(#+ |\||```).*|^> |`/gm, ""), 200)}</span>
      </span>
      <Time date={last.date} />
    </a>
  );
}

export function Threads({ params }: Route): VNode {
  const [member, page] = [params.who, pageIn(params)];
  return (
    <>
      <Head title="Mail">
        <MemberFilter />
      </Head>
      <Loaded query={useQuery("page threads", { member, page })}>
        {({ rows, more }) => (
          <Card>
            {rows.map((row) => (
              <ThreadLine key={row.last.thread} row={row} />
            ))}
            {!rows.length && (
              <Empty
                icon="mail"
                title={member ? `No mail to or from ${member}` : "No mail yet"}
                hint="Press Write to begin a thread."
              />
            )}
            <Pager page={page} more={more} />
          </Card>
        )}
      </Loaded>
    </>
  );
}

function Marked({ text, words }: { text: string; words: string }): VNode {
  const terms = words.match(/[\p{L}\p{N}]+/gu) ?? [];
  const parts = terms.length
    ? oneLine(text, 300).split(new RegExp(`(${terms.join("|")})`, "iu"))
    : [oneLine(text, 300)];
  return <>{parts.map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part))}</>;
}

function FoundLine({ found, words }: { found: Found; words: string }): VNode {
  const mail = "to" in found;
  return (
    <a class="row listed" href={mail ? href("mail", found.id) : undefined}>
      {mail ? (
        <FromTo {...found} />
      ) : (
        <span class="from-to">
          <Who name={found.from} />
        </span>
      )}
      <span class="grow">
        <span class="line">
          <strong class="clip">
            <Marked text={found.subject} words={words} />
          </strong>
          {found.kind && <Badge of={found.kind} />}
        </span>
        <span class="faint">
          <Marked text={found.excerpt} words={words} />
        </span>
        {!mail && <code>{oneLine(found.path, 300)}</code>}
      </span>
      <Time date={found.date} />
    </a>
  );
}

const SEARCH_HINT = 'Every word must occur. Put a phrase in "quotes", and end a word with `*` for any ending.';

function Results({ words, params }: Route & { words: string }): VNode {
  const page = pageIn(params);
  return (
    <Loaded query={useQuery("page search", { words, from: params.who, page })}>
      {({ rows, more, complete }) => (
        <Card>
          {!complete && <p class="quiet">The newest mail is still being indexed. Search again in a moment.</p>}
          {rows.map((found) => (
            <FoundLine key={found.id + found.from} found={found} words={words} />
          ))}
          {!rows.length && <Empty icon="search" title="Nothing found" hint={SEARCH_HINT} />}
          <Pager page={page} more={more} />
        </Card>
      )}
    </Loaded>
  );
}

export function Search(route: Route): VNode {
  const words = route.params.q?.trim();
  return (
    <>
      <Head title={words ? `Search: ${words}` : "Search"}>
        <MemberFilter label="From anyone" />
      </Head>
      {words ? (
        <Results {...route} words={words} />
      ) : (
        <Empty icon="search" title="Search mail, notes and lessons" hint={SEARCH_HINT} />
      )}
    </>
  );
}
