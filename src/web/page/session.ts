// The token. Cookies, local storage and session storage all reach the disk, so it is kept as the tab's name, which
// lasts through a reload in memory alone. Another tab gets it from one that is open.
import { store } from "./store";

const MARK = "aipass:";
const ANSWER_MS = 600;
const tabs = new BroadcastChannel("token");
const refused = new Set<string | undefined>();

/** Undefined until it is known; empty when the page is locked. */
export const token = store<string | undefined>(undefined);

function keep(value: string): void {
  window.name = value && MARK + value;
  token.set(value);
}

/** Another tab may have a newer token, from a server that was started again on this port. */
function lock(): void {
  refused.add(token.value);
  keep("");
  tabs.postMessage("");
}

async function redeem(code: string): Promise<string | undefined> {
  const response = await fetch("/api/open", { method: "POST", headers: { Authorization: `Bearer ${code}` } });
  return ((await response.json()) as { token?: string }).token;
}

/** Whether this tab has just used a link, as against being reloaded or opened from another. */
export let hasArrived = false;

export async function unlock(): Promise<void> {
  const code = new URLSearchParams(location.search).get("code");
  history.replaceState(null, "", `/${location.hash}`);
  tabs.onmessage = ({ data }: MessageEvent<string>) => {
    if (!data && token.value) tabs.postMessage(token.value);
    else if (data && !token.value && !refused.has(data)) keep(data);
  };
  const bought = code && (await redeem(code).catch(() => undefined));
  hasArrived = Boolean(bought);
  const mine = bought || (window.name.startsWith(MARK) ? window.name.slice(MARK.length) : "");
  if (mine) keep(mine);
  else setTimeout(() => token.value || lock(), ANSWER_MS);
  // With a token this unlocks the other tabs; with none it asks them.
  tabs.postMessage(mine);
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const sent = token.value;
  const response = await fetch(`/api/${path}`, { ...init, headers: { Authorization: `Bearer ${sent}` } }).catch(() => {
    throw new Error("The page can't reach `aipass monitor --web`. Is it still running?");
  });
  if (response.status === 401 && sent === token.value) lock();
  if (!response.ok) throw new Error(((await response.json()) as { error: string }).error);
  return response;
}
