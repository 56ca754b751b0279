// A task's commits and its change. Names and lines are agents' text, and only ever become text nodes.
import { parsePatch, type StructuredPatchHunk } from "diff";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count, oneLine, printable } from "../../../base/text";
import { shortCommit } from "../../../features/tasks/task";
import type { ChangedFile } from "../../../verbs/landing/diff-by-file";
import { ONCE, useQuery } from "../api";
import { Badge, Card, Few, Loaded, Who } from "../parts";

const SIGNS: Record<string, string> = { "+": "added", "-": "removed" };

function Hunk({ hunk: { oldStart, newStart, lines } }: { hunk: StructuredPatchHunk }): VNode {
  let [before, after] = [oldStart, newStart];
  return (
    <tbody>
      {lines.map((line, i) => {
        const sign = line.charAt(0);
        return (
          <tr key={i} class={SIGNS[sign]}>
            <td>{/[- ]/.test(sign) && before++}</td>
            <td>{/[+ ]/.test(sign) && after++}</td>
            <td>{printable(line)}</td>
          </tr>
        );
      })}
    </tbody>
  );
}

function Patch({ text }: { text: string }): VNode {
  // A file that becomes a link has two parts.
  const parts = useMemo(() => parsePatch(`${text}\n`), [text]);
  return (
    <>
      {parts.map(({ hunks, isCreate, isDelete, oldMode, newMode }, i) => {
        const mode =
          { "100755": "an executable file", "120000": "a link", "160000": "a submodule" }[newMode ?? ""] ??
          "a plain file";
        const note = isDelete
          ? "Deleted."
          : isCreate
            ? `New, as ${mode}.`
            : oldMode !== newMode
              ? `It is now ${mode}.`
              : !hunks.length && "Its content is the same.";
        return (
          <div key={i}>
            {note && <p class="quiet">{note}</p>}
            <table class="diff">
              {hunks.map((hunk) => (
                <Hunk key={hunk.newStart} hunk={hunk} />
              ))}
            </table>
          </div>
        );
      })}
    </>
  );
}

interface Place {
  id: string;
  seen: string;
  index: number;
}

function FoldedPatch(place: Place): VNode {
  return <Loaded query={useQuery("page patch", place, ONCE)}>{(text) => <Patch text={text} />}</Loaded>;
}

function File({ file: { path, from, added, removed, binary, patch }, ...place }: Place & { file: ChangedFile }): VNode {
  const [open, setOpen] = useState(patch !== undefined);
  return (
    <details class="file" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code class="name">{printable(from ? `${from} → ${path}` : path)}</code>{" "}
        {binary ? (
          <Badge of="binary" />
        ) : (
          <>
            <span class="added">+{added}</span> <span class="removed">−{removed}</span>
          </>
        )}
      </summary>
      {open && (patch === undefined ? <FoldedPatch {...place} /> : <Patch text={patch} />)}
    </details>
  );
}

export function Change({ id, seen }: { id: string; seen: string }): VNode {
  return (
    <Loaded query={useQuery("page diff", { id, seen }, ONCE)}>
      {({ commits, files, more }) => (
        <>
          <Card title={count(commits.length, "commit")}>
            <Few
              most={10}
              rows={commits.map(({ commit, author, subject }) => (
                <div key={commit} class="row task">
                  <code>{shortCommit(commit)}</code>
                  <span class="grow">{oneLine(subject, 300)}</span>
                  <Who name={oneLine(author, 30)} />
                </div>
              ))}
            />
          </Card>
          <Card title={count(files.length + more, "changed file")}>
            {files.map((file, index) => (
              <File key={`${seen} ${index}`} {...{ file, id, seen, index }} />
            ))}
            {more > 0 && <p class="quiet">{`${more} more are not shown. See aipass task diff ${id}.`}</p>}
          </Card>
        </>
      )}
    </Loaded>
  );
}
