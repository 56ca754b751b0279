// What has been typed into a form and not sent. The server keeps it, so that it outlasts the tab and the server itself.
import { call } from "./api";
import { version } from "./live";
import { store } from "./store";

export type Fields = Record<string, string>;

/** By their forms' ids, the one that was last changed last. Undefined until they are loaded. */
export const drafts = store<Map<string, Fields> | undefined>(undefined);
const unsaved = new Set<string>();
let isSaving = false;
/** The id of the draft that another tab has just changed. */
export const changedElsewhere = store("");
const tabs = new BroadcastChannel("drafts");

function send(id: string, keepalive = false): Promise<null> {
  const fields = drafts.value?.get(id);
  return call("page draft", { id, fields: fields && JSON.stringify(fields) }, keepalive);
}

/** One at a time, so that an older text never overtakes a newer. After a failure, the next change in the team tries again. */
async function save(): Promise<void> {
  if (isSaving) return;
  isSaving = true;
  for (const id of unsaved) {
    const sent = drafts.value?.get(id);
    if ((await send(id).catch(() => undefined)) === undefined) break;
    unsaved.delete(id);
    if (drafts.value?.get(id) !== sent) unsaved.add(id);
  }
  isSaving = false;
}

function put(id: string, fields?: Fields): void {
  const all = new Map(drafts.value);
  all.delete(id);
  drafts.set(fields ? all.set(id, fields) : all);
}

/** With no fields, it is discarded. */
export function keepDraft(id: string, fields?: Fields): void {
  if (!drafts.value?.has(id) && !fields) return;
  put(id, fields);
  tabs.postMessage([id, fields]);
  unsaved.add(id);
  void save();
}

/** No form is shown until this has worked, since an empty one would overwrite its draft. */
export async function loadDrafts(): Promise<void> {
  const kept = await call("page drafts", {}).catch(() => void setTimeout(loadDrafts, 1000));
  if (kept) drafts.set(new Map(kept.map(([id, fields]) => [id, JSON.parse(fields) as Fields])));
}

tabs.onmessage = ({ data: [id, fields] }: MessageEvent<[string, Fields | undefined]>) => {
  if (!drafts.value) return;
  put(id, fields);
  changedElsewhere.set(id);
};
version.listeners.add(save);
addEventListener("pagehide", () => {
  for (const id of unsaved) send(id, true).catch(() => {});
});
addEventListener("beforeunload", (event) => unsaved.size > 0 && !isSaving && event.preventDefault());
