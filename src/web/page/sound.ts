import { type Cue, SAMPLE_RATE, samplesOf, thinner } from "../../features/monitor/cues";
import type { FeedKind } from "../../features/monitor/entry";
import { store } from "./store";

/** It follows `aipass sound`, and the page's button sets it for this tab. */
export const sound = store(false);
const pick = thinner();
let audio: AudioContext | undefined;

function playCue(cue: Cue): void {
  // A browser lets a page play only after a click or a key, and would save the cues up until then.
  if (!navigator.userActivation.hasBeenActive) return;
  navigator.locks.request("cue", { ifAvailable: true }, async (onlyTab) => {
    if (!onlyTab) return;
    audio ??= new AudioContext();
    const samples = samplesOf(cue);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: SAMPLE_RATE });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(audio, { buffer });
    source.connect(audio.destination);
    source.start();
    await new Promise((resolve) => setTimeout(resolve, 100));
  });
}

export function play(kinds: FeedKind[]): void {
  const cue = sound.value && pick(kinds, performance.now());
  if (cue) playCue(cue);
}

export function toggleSound(): void {
  sound.set(!sound.value);
  if (sound.value) playCue("done");
}
