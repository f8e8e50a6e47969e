// Who changed the policy, and the way back to an earlier one.

import { api } from "../server/api.js";
import { byId, html } from "../dom.js";
import { score, when } from "../format.js";
import { classPromises } from "../promise.js";
import { describe, sameIntent } from "./policy/goals.js";

const PAGE = 8;
/** Far more are read than shown, because an earlier target's figures are taken from them. */
const READ = 200;

export class History {
  /** Newest first. */
  entries = [];
  #shown = PAGE;
  #model;
  #restore;

  /** `restore` is given the entry to go back to. */
  constructor(restore, report) {
    this.#restore = restore;
    byId("history-more").addEventListener("click", () => this.#extend().catch(report));
  }

  /** Read it again if the policy has changed. */
  async follow(model) {
    if (model.policy.version === this.#model?.policy.version) return;
    this.entries = await api.get("admin/threshold/history", { limit: READ });
    this.#model = model;
    this.#draw();
  }

  async #extend() {
    const known = this.entries;
    this.#shown += 4 * PAGE;
    if (this.#shown > known.length) {
      const query = { limit: READ, before: known.at(-1).version };
      this.entries = [...known, ...(await api.get("admin/threshold/history", query))];
    }
    this.#draw();
    if (byId("history-more").hidden) byId("history").focus();
  }

  #draw() {
    const shown = this.entries.slice(0, this.#shown);
    byId("history").replaceChildren(...shown.map((entry) => this.#row(entry)));
    byId("history-more").hidden = shown.at(-1).version === 1;
  }

  #row(entry) {
    const intent = describe(entry.intent, this.#model.routes.length > 1);
    const cause = { start: "Server start", model: `Swap to ${entry.bundle}`, policy: null }[
      entry.action
    ];
    const details = [`Threshold ${score(entry.threshold)}`, cause, entry.who, when(entry.at)];
    if (entry.intent.threshold != null || classPromises(entry.intent).length) details.shift();
    return html(
      "li",
      {},
      html("span", { class: "quiet" }, `v${entry.version}`),
      html(
        "div",
        {},
        html("p", {}, intent),
        html("small", {}, details.filter(Boolean).join(" · ")),
      ),
      this.#action(entry),
    );
  }

  #action(entry) {
    const { id, policy } = this.#model;
    if (entry.version === policy.version) {
      return html("span", { class: "badge", "data-tone": "good" }, "Served");
    }
    // One model's threshold means nothing to another.
    if (entry.model !== id) return html("small", {}, "Another model");
    if (sameIntent(entry.intent, policy.intent)) return html("small", {}, "As served");
    const label = `Roll back to version ${entry.version}`;
    const click = () => this.#restore(entry);
    return html(
      "button",
      { type: "button", class: "small", "aria-label": label, click },
      "Roll back",
    );
  }
}
