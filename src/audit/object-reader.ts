import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { readIfExists } from "../base/files";
import { type GitObject, isObjectId, OBJECT_TYPES, objectId } from "./object";
import { packFolder } from "./pack-folder";
import { PackSet } from "./pack-set";

/** A merge or a user's `git gc` can replace the packs at any moment, even between our listing and opening them. */
const ATTEMPTS = 5;
/** By then most of them have been merged away, and an open one still takes its space on disk. */
const MAX_NOTED = 256;

/** Reads objects from disk, packed or loose, and checks each against its id. */
export class ObjectReader {
  private packs: PackSet | undefined;
  private noted = 0;

  constructor(private readonly gitDir: string) {}

  read(id: string): GitObject {
    if (!isObjectId(id)) throw new Error(`${JSON.stringify(id)} is not a git object id.`);
    for (let attempt = 1; ; attempt++) {
      try {
        this.packs ??= new PackSet(packFolder(this.gitDir));
        const object = this.packs.get(Buffer.from(id, "hex")) ?? this.loose(id);
        if (!object) throw new Error("it is missing");
        if (objectId(object) !== id) throw new Error("its content does not match its id");
        return object;
      } catch (cause) {
        this.close();
        if (attempt < ATTEMPTS) continue;
        throw new Error(
          `Cannot read object ${id} from the audit ${this.gitDir}: ${cause instanceof Error ? cause.message : cause}. ` +
            "Run `git fsck` there to see what is damaged, and restore that from a mirror or a backup.",
          { cause },
        );
      }
    }
  }

  /** Saves listing the folder again to find a pack that we wrote ourselves. */
  notePack(name: string): void {
    if (++this.noted % MAX_NOTED === 0) this.close();
    this.packs?.add(name);
  }

  close(): void {
    this.packs?.close();
    this.packs = undefined;
  }

  private loose(id: string): GitObject | undefined {
    const file = readIfExists(join(this.gitDir, "objects", id.slice(0, 2), id.slice(2)));
    if (!file) return undefined;
    const raw = inflateSync(file);
    const type = OBJECT_TYPES.find((name) => name === raw.toString("latin1", 0, raw.indexOf(" ")));
    return type && { type, bytes: raw.subarray(raw.indexOf(0) + 1) };
  }
}
