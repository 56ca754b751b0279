import { createHash, type Hash } from "node:crypto";
import { closeSync, fsync, openSync, rmSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";

const WRITE_BYTES = 256 * 1024;
/** A delivery's fsync can have to wait for whatever else is unwritten on its disk. */
const SYNC_BYTES = 4 * 1024 * 1024;

export const syncFile: (fd: number) => Promise<void> = promisify(fsync);

/** A temporary file that ends with its own checksum, as packs and indexes do. */
export class Output {
  size = 0;
  private readonly fd: number;
  private readonly hash: Hash = createHash("sha1");
  private chunks: Buffer[] = [];
  private written = 0;
  private synced = 0;

  constructor(readonly file: string) {
    this.fd = openSync(file, "w");
  }

  /** True when it is time to `drain`. */
  add(bytes: Buffer): boolean {
    this.chunks.push(bytes);
    this.size += bytes.length;
    return this.size - this.written >= WRITE_BYTES;
  }

  async drain(): Promise<void> {
    const bytes = Buffer.concat(this.chunks);
    this.chunks = [];
    this.hash.update(bytes);
    writeFileSync(this.fd, bytes);
    this.written = this.size;
    if (this.size - this.synced < SYNC_BYTES) return;
    await syncFile(this.fd);
    this.synced = this.size;
  }

  /** Returns the checksum, once all is on disk. */
  async finish(): Promise<Buffer> {
    await this.drain();
    const checksum = this.hash.digest();
    writeFileSync(this.fd, checksum);
    await syncFile(this.fd);
    return checksum;
  }

  /** Removes the file, unless it has been renamed. */
  close(): void {
    closeSync(this.fd);
    rmSync(this.file, { force: true });
  }
}
