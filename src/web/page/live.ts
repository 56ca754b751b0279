// The team as it is now. One tab reads the stream and passes it on: a browser allows a site only six connections.

import { messageOf } from "../../base/errors";
import type { FeedEntry } from "../../features/monitor/entry";
import type { LiveState, News } from "../live";
import { request, token } from "./session";
import { play, sound } from "./sound";
import { store } from "./store";

const FEED_LENGTH = 200;
const RETRY_MS = 2000;
const STALE_MS = 5000;
const tabs = new BroadcastChannel("news");

export const glance = store<LiveState | undefined>(undefined);
/** Oldest first. */
export const feed = store<FeedEntry[]>([]);
/** Why the page is not live. */
export const failure = store("");
/** Rises whenever what was loaded may be out of date. */
export const version = store(0);

export function outdate(): void {
  version.set(version.value + 1);
}

/** The server has said nothing for a while, although the connection stands. */
export const stale = store(false);
let silence: ReturnType<typeof setTimeout> | undefined;

function take(news: News): void {
  if (stale.value) outdate();
  if (stale.value) stale.set(false);
  clearTimeout(silence);
  silence = setTimeout(() => stale.set(true), STALE_MS);
  if ("alive" in news) return;
  if ("failure" in news) failure.set(news.failure);
  else if ("glance" in news) {
    if (news.glance.sound !== glance.value?.sound) sound.set(news.glance.sound);
    if (news.glance.writer && glance.value?.writer === false) outdate();
    glance.set(news.glance);
  } else if ("past" in news) {
    failure.set("");
    feed.set(news.past);
    outdate();
  } else {
    feed.set([...feed.value, ...news.entries].slice(-FEED_LENGTH));
    if (news.entries.some(({ commit }) => commit)) outdate();
    play(news.entries.map(({ kind }) => kind));
  }
}

function share(news: News): void {
  take(news);
  tabs.postMessage(news);
}

/** Through fetch, since EventSource can't send the token. */
async function readStream(): Promise<never> {
  const { body } = await request("events");
  const reader = (body as ReadableStream<BufferSource>).pipeThrough(new TextDecoderStream()).getReader();
  const next = (): Promise<string | undefined> =>
    reader.read().then(
      ({ value }) => value,
      () => undefined,
    );
  let rest = "";
  for (let text = await next(); text !== undefined; text = await next()) {
    const events = (rest + text).split("\n\n");
    rest = events.pop() ?? "";
    for (const event of events) share(JSON.parse(event.slice("data: ".length)) as News);
  }
  throw new Error(failure.value || "The connection to `aipass monitor --web` has ended.");
}

export function goLive(): void {
  let reading = false;
  tabs.onmessage = ({ data }: MessageEvent<News | null>) => {
    if (data) return take(data);
    if (!reading) return;
    const now = [{ past: feed.value }, glance.value && { glance: glance.value }, { failure: failure.value }];
    for (const news of now) if (news) tabs.postMessage(news);
  };
  tabs.postMessage(null);
  navigator.locks.request("stream", async () => {
    for (reading = true; ; await new Promise((resolve) => setTimeout(resolve, RETRY_MS))) {
      if (token.value) await readStream().catch((error: unknown) => share({ failure: messageOf(error) }));
    }
  });
}
