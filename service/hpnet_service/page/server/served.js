// The model, policy and alarm as the server has them, kept fresh for every view.

import { api } from "./api.js";
import { poll } from "./polling.js";

/** Fires `change` after every look at the server. */
class Served extends EventTarget {
  /** The document of `GET /model`, or null before the first answer. */
  model = null;
  /** Why the latest look failed, if it did. `model` may then be out of date. */
  fault = null;
  #asked = 0;

  follow(signal) {
    poll(() => this.refresh(), 3000, signal);
  }

  /** Call `listener` after each look, until `signal` aborts. */
  watch(listener, signal) {
    this.addEventListener("change", listener, { signal });
  }

  /** Take a policy that this page has just applied. */
  adopt(policy) {
    this.#asked += 1;
    this.#become({ model: { ...this.model, policy }, fault: null });
  }

  /** The visitor may no longer look. */
  forget() {
    this.#asked += 1;
    this.#become({ model: null, fault: null });
  }

  async refresh() {
    const turn = (this.#asked += 1);
    const news = await api.get("model").then(
      (model) => ({ model, fault: null }),
      (fault) => ({ fault }),
    );
    if (turn === this.#asked) this.#become(news); // a slow answer must not replace a later one
  }

  #become(news) {
    Object.assign(this, news);
    this.dispatchEvent(new Event("change"));
  }
}

export const served = new Served();
