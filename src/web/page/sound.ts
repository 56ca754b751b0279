import { type Cue, SAMPLE_RATE, samplesOf, thinner } from "../../monitor/cues";
import type { FeedKind } from "../../monitor/entry";
import { store } from "./store";

/** For this tab only: a browser lets a page play only after a click in it. */
export const sound = store<AudioContext | undefined>(undefined);
const pick = thinner();

function playCue(audio: AudioContext, cue: Cue): void {
  const samples = samplesOf(cue);
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: SAMPLE_RATE });
  buffer.copyToChannel(samples, 0);
  const source = new AudioBufferSourceNode(audio, { buffer });
  source.connect(audio.destination);
  source.start();
}

export function play(kinds: FeedKind[]): void {
  const cue = sound.value && pick(kinds, performance.now());
  if (sound.value && cue) playCue(sound.value, cue);
}

export function toggleSound(): void {
  sound.value?.close();
  sound.set(sound.value ? undefined : new AudioContext());
  if (sound.value) playCue(sound.value, "done");
}
