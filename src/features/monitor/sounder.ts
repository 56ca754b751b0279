// The writer plays the cues, so no hook ever waits for one.

import fs from "node:fs";
import path from "node:path";
import { writeMakingDirs } from "../../base/files";
import type { Writer } from "../../events/feature";
import type { Team } from "../../team/team";
import { activityReader } from "./activity";
import { type Cue, SAMPLE_RATE, samplesOf, thinner } from "./cues";
import { runProgram } from "./desktop";
import { feedPage, lastEvent } from "./feed";
import { playersOn, soundIsOn } from "./sound";

const LISTEN_MS = 200;
/** Of a burst, only the newest so many events are looked at. */
const MOST = 50;
const AT_ONCE = 2;

/** 16-bit mono PCM. */
export function wavOf(cue: Cue): Buffer {
  const samples = samplesOf(cue);
  const wav = Buffer.alloc(44 + samples.length * 2);
  wav.write("RIFF....WAVEfmt ....................data", "latin1");
  const words = { 4: wav.length - 8, 16: 16, 24: SAMPLE_RATE, 28: SAMPLE_RATE * 2, 40: samples.length * 2 };
  for (const [at, value] of Object.entries(words)) wav.writeUInt32LE(value, Number(at));
  for (const [at, value] of Object.entries({ 20: 1, 22: 1, 32: 2, 34: 16 })) wav.writeUInt16LE(value, Number(at));
  for (const [i, sample] of samples.entries()) wav.writeInt16LE(Math.round(sample * 32_767), 44 + i * 2);
  return wav;
}

export class Sounder {
  private readonly pick = thinner();
  private timer: NodeJS.Timeout | undefined;
  /** What is older than this happened in silence. */
  private since = Date.now();
  private playing = 0;

  constructor(private readonly writer: Writer) {}

  tick(): void {
    const { team } = this.writer.context();
    if (soundIsOn(team.paths)) this.timer ??= this.listen(team);
    else {
      clearInterval(this.timer);
      this.timer = undefined;
      this.since = Date.now();
    }
  }

  private listen(team: Team): NodeJS.Timeout {
    const tools = activityReader(team.paths);
    let seq = 0;
    const round = async (): Promise<void> => {
      const { db } = this.writer.context();
      const last = lastEvent(db);
      const events = last === seq ? [] : feedPage(db, Math.max(seq, last - MOST), MOST).entries;
      seq = last;
      const kinds = [...events, ...tools()].filter(({ date }) => Date.parse(date) > this.since).map(({ kind }) => kind);
      const cue = this.playing < AT_ONCE && this.pick(kinds, performance.now());
      if (cue) await this.play(team, cue);
    };
    // Silence is all that a failure here may cost.
    return setInterval(() => round().catch(() => {}), LISTEN_MS);
  }

  /** A player that is installed may have no sound server to talk to, so each is tried in turn. */
  private async play({ root, paths }: Team, cue: Cue): Promise<void> {
    const file = path.join(paths.run, "sounds", `${cue}.wav`);
    if (!fs.existsSync(paths.heartbeat)) return;
    writeMakingDirs(file, wavOf(cue));
    this.playing++;
    for (const { program, args } of playersOn(process.env)) {
      if (!(await runProgram({ program, args: args(file), cwd: root, seconds: 5 }))) break;
    }
    this.playing--;
  }
}
