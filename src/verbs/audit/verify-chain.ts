// Checks commits, oldest first. Nothing in one is believed until its signature is.

import { parseCommit } from "../../audit/commit";
import { commitsBetween, type ReadObject, type StoredCommit } from "../../audit/history";
import { ObjectCheck } from "../../audit/history-objects";
import { followKeys, type KeyState, signatureFlaw } from "../../audit/key-state";
import { messageOf, quietly } from "../../base/errors";
import { type Committed, eventIn } from "../../events/event";
import type { Problem, VerifyOptions } from "./verify";

export interface ChainListener extends Pick<VerifyOptions, "onProgress"> {
  onEvent(event: Committed): void;
  onProblem(problem: Problem): void;
}

export class Chain {
  checked = 0;
  private readonly objects: ObjectCheck;

  /** `head` and `keyState` are as far as history is already known to be good. */
  constructor(
    private readonly read: ReadObject,
    public head: string | null,
    readonly keyState: KeyState,
    private readonly listener: ChainListener,
  ) {
    this.objects = new ObjectCheck(read);
  }

  /** False if `head` does not follow from what was checked. Throws if a commit can't be read. */
  advance(head: string | null): boolean {
    const commits = commitsBetween(this.read, this.head, head);
    if (!commits) return false;
    const total = this.checked + commits.count;
    let before = this.head === null ? undefined : parseCommit(this.read(this.head, "commit")).tree;
    for (const commit of commits) {
      try {
        this.objects.added(commit.tree, before);
        before = commit.tree;
      } catch (error) {
        this.listener.onProblem({ kind: "object", commit: commit.id, message: messageOf(error) });
        // Later commits hold the damaged object too, so go on from this tree where that can be read.
        if (quietly(() => this.read(commit.tree, "tree"))) before = commit.tree;
      }
      this.check(commit);
      this.checked++;
      this.listener.onProgress?.({ step: "commits", done: this.checked, total });
    }
    this.head = head;
    return true;
  }

  private check({ id, bytes, message }: StoredCommit): void {
    const report = (text: string): void => this.listener.onProblem({ kind: "signature", commit: id, message: text });
    try {
      const event = eventIn(id, message);
      const flaw = event ? signatureFlaw(this.keyState, bytes, event) : "it holds no event";
      if (event && !flaw) {
        followKeys(this.keyState, event);
        this.listener.onEvent(event);
      } else report(`The writer did not make this commit: ${flaw}. Run \`aipass repair\` to set it aside.`);
    } catch (error) {
      report(messageOf(error));
    }
  }
}
