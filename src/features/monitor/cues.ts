// The sounds, and which of them are played. No Node imports: the web page plays the same ones.
import type { FeedKind } from "./entry";

/** The most important first. */
export const CUES = ["error", "refusal", "done", "wake", "mail", "tool"] as const;
export type Cue = (typeof CUES)[number];

export const SAMPLE_RATE = 22_050;

/** Start and length in seconds, pitch in hertz, and the pitch that it slides to. */
type Note = [start: number, length: number, pitch: number, slideTo?: number];

/** `edge` is the strength of the overtones: 0 is a flute, 1 a buzzer. */
const SCORES: Record<Cue, { volume: number; edge: number; notes: Note[] }> = {
  error: {
    volume: 0.3,
    edge: 0.5,
    notes: [
      [0, 0.2, 415],
      [0.16, 0.3, 294],
    ],
  },
  refusal: {
    volume: 0.3,
    edge: 1,
    notes: [
      [0, 0.09, 165],
      [0.12, 0.11, 165],
    ],
  },
  done: {
    volume: 0.22,
    edge: 0.1,
    notes: [
      [0, 0.2, 523],
      [0.08, 0.2, 659],
      [0.16, 0.32, 784],
    ],
  },
  wake: { volume: 0.28, edge: 0.15, notes: [[0, 0.24, 330, 660]] },
  mail: {
    volume: 0.22,
    edge: 0,
    notes: [
      [0, 0.14, 988],
      [0.07, 0.24, 1319],
    ],
  },
  tool: { volume: 0.1, edge: 0, notes: [[0, 0.03, 1760]] },
};

/** Mono, from -1 to 1. */
export function samplesOf(cue: Cue): Float32Array<ArrayBuffer> {
  const { volume, edge, notes } = SCORES[cue];
  const samples = new Float32Array(Math.ceil(Math.max(...notes.map(([at, length]) => at + length)) * SAMPLE_RATE) + 1);
  for (const [start, length, pitch, slideTo = pitch] of notes) {
    const first = Math.floor(start * SAMPLE_RATE);
    for (let i = 0; i < length * SAMPLE_RATE; i++) {
      const time = i / SAMPLE_RATE;
      const phase = 2 * Math.PI * time * (pitch + ((slideTo - pitch) * time) / (2 * length));
      // From silence to silence, or it would click.
      const envelope = Math.min(1, time / 0.004) * (1 - time / length) ** 2;
      const wave = Math.sin(phase) + edge * (Math.sin(3 * phase) / 3 + Math.sin(5 * phase) / 5);
      samples[first + i] = (samples[first + i] ?? 0) + volume * envelope * wave;
    }
  }
  return samples;
}

const GAP_MS = 500;
const REPEAT_MS = 2000;

/** Returns a function that takes what has just happened, and gives the one cue to play for it, if any. */
export function thinner(): (kinds: FeedKind[], nowMs: number) => Cue | undefined {
  const played = new Map<Cue, number>();
  return (kinds, nowMs) => {
    const within = (cue: Cue, ms: number): boolean => nowMs - (played.get(cue) ?? Number.NEGATIVE_INFINITY) < ms;
    // A lesser cue never silences a greater one.
    const cue = CUES.find(
      (it, i) => kinds.includes(it) && !within(it, REPEAT_MS) && !CUES.slice(0, i).some((more) => within(more, GAP_MS)),
    );
    if (cue) played.set(cue, nowMs);
    return cue;
  };
}
