// The reviewer's latest decisions. They last as long as the tab, so that any can be corrected.

import { session } from "../../server/session.js";
import { tab } from "../../storage.js";
import { outbox } from "./outbox.js";

const KEPT = 30;

const same = (a, b) => a.claim.lease === b.claim.lease;

const empty = (who) => ({ who, decisions: [], given: 0 });

class Recent {
  /** `decisions` has the newest first. `given` counts labels that stand, saved yet or not. */
  #kept = tab.get("recent") ?? empty();

  constructor() {
    session.addEventListener("change", () => {
      // After a lapse, the same person mostly signs in again.
      if (session.lapsed || session.person?.name === this.#kept.who) return;
      this.#kept = empty(session.person?.name);
      tab.delete("recent");
    });
    outbox.addEventListener("discarded", ({ detail }) => this.withdraw(detail));
  }

  get decisions() {
    return this.#kept.decisions;
  }

  get labelled() {
    const unsaved = this.decisions.filter((each) => each.action === "label" && outbox.find(each));
    return this.#kept.given - unsaved.length;
  }

  get undoable() {
    return this.decisions.find((decision) => outcomeOf(decision) !== "lost");
  }

  add(decision) {
    const replaced = ({ claim, action }) => action === "skip" && claim.id === decision.claim.id;
    const decisions = [decision, ...this.decisions.filter((other) => !replaced(other))];
    this.#store(decisions.slice(0, KEPT), decision.action === "label" ? 1 : 0);
  }

  /** It was undone, or never saved. */
  withdraw(decision) {
    this.#remove(decision, decision.action === "label" ? -1 : 0);
  }

  /** It can no longer be corrected. */
  settle(decision) {
    this.#remove(decision, 0);
  }

  #remove(decision, step) {
    const rest = this.decisions.filter((other) => !same(other, decision));
    if (rest.length < this.decisions.length) this.#store(rest, step);
  }

  #store(decisions, step) {
    this.#kept = { ...this.#kept, decisions, given: this.#kept.given + step };
    tab.set("recent", this.#kept);
  }
}

/** One of saving, saved and lost. */
export function outcomeOf(decision) {
  const unsaved = outbox.find(decision);
  if (!unsaved) return "saved";
  return unsaved.lost ? "lost" : "saving";
}

export const recent = new Recent();
