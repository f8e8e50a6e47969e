// Decisions that the server has not confirmed. They stay on the device until it has.

import { coalesced } from "../../server/polling.js";
import { session } from "../../server/session.js";
import { device } from "../../storage.js";
import { act, isGone } from "../cards.js";

/** A name each, so that two tabs never write over each other's. */
const nameOf = ({ claim }) => `decision ${claim.lease}`;

/**
 * A decision is `{claim, action, fields, name}`: a label, a skip or a release. Here it also has
 * `who`, `at`, and after a failure `fault` (it is sent again) or `lost` (it was refused for good).
 *
 * Fires `change`, and `saved` or `discarded` with the decision as `detail`.
 */
class Outbox extends EventTarget {
  #decisions = device.all("decision ").sort((a, b) => a.at - b.at);
  /** Those under way, by decision. */
  #requests = new Map();

  constructor() {
    super();
    // Another tab has sent or discarded some.
    addEventListener("storage", () => {
      this.#decisions = this.#decisions.filter((decision) => device.get(nameOf(decision)));
      this.dispatchEvent(new Event("change"));
    });
  }

  get labels() {
    return this.#decisions.filter(({ action }) => action === "label");
  }

  /** Those that the person who is signed in can send. */
  get pending() {
    if (!session.may("reviewer")) return [];
    return this.#decisions.filter(({ who, lost }) => !lost && who === session.person.name);
  }

  /** Whether one of those has failed, and waits to be sent again. */
  get failing() {
    return this.pending.some(({ fault }) => fault);
  }

  find(decision) {
    return this.#decisions.find((other) => nameOf(other) === nameOf(decision));
  }

  add(decision) {
    const kept = { ...decision, who: session.person.name, at: Date.now() };
    this.#decisions.push(kept);
    this.#update(kept);
    this.#send(kept); // at once, since the tab may be closing
  }

  /** Save somebody else's decisions under the name of the person who is signed in. */
  adopt(decisions) {
    for (const each of decisions) this.#update(each, { who: session.person.name, adopted: true });
    this.flush();
  }

  discard(decisions) {
    for (const decision of decisions) this.#remove(decision, "discarded");
  }

  /** Try each pending decision once. The server takes a repeated one as the same. */
  flush = coalesced(() => Promise.all(this.pending.map((decision) => this.#send(decision))));

  #send(decision) {
    if (!this.#requests.has(decision)) {
      const request = this.#save(decision).finally(() => this.#requests.delete(decision));
      this.#requests.set(decision, request);
    }
    return this.#requests.get(decision);
  }

  async #save(decision) {
    const { claim, action, fields, adopted } = decision;
    try {
      if (adopted) await act(claim, "renew"); // which makes the caller the lease's holder
      this.#update(decision, { adopted: false });
      await act(claim, action, fields);
      this.#remove(decision, "saved");
    } catch (error) {
      const lost = isGone(error) || error.status === 422;
      if (lost && action !== "label") this.#remove(decision, "discarded");
      else this.#update(decision, { lost, fault: error.message });
    }
  }

  #update(decision, news) {
    if (!this.#decisions.includes(decision)) return;
    device.set(nameOf(decision), Object.assign(decision, news));
    this.dispatchEvent(new Event("change"));
  }

  #remove(decision, how) {
    this.#decisions = this.#decisions.filter((other) => other !== decision);
    device.delete(nameOf(decision));
    this.dispatchEvent(new CustomEvent(how, { detail: decision }));
    this.dispatchEvent(new Event("change"));
  }
}

export const outbox = new Outbox();
