// An edit of the policy, kept in step with what other admins apply meanwhile.

import { when } from "../../format.js";
import { describe, sameGoal, sameIntent, tidy } from "./goals.js";

export class Draft {
  /** The model that is served. */
  model = null;
  /** The policy that the admin had before their eyes when they made the edit. */
  seen = null;
  #form;

  constructor(form) {
    this.#form = form;
  }

  /** Whether the form differs from the served policy. */
  get dirty() {
    if (!this.model) return false;
    const { intent } = this.#form;
    return !intent || !sameIntent(intent, this.model.policy.intent);
  }

  /** Whether the policy was changed under this edit, and the admin has not said what to do. */
  get conflicts() {
    return this.dirty && this.seen.version !== this.model.policy.version;
  }

  /** What the admin has not touched follows the served policy, so only their edits get applied. */
  rebase(model) {
    // One model's threshold means nothing to another.
    const base = model.id === this.model?.id && this.model.policy.intent;
    const { goal, budget } = this.#form;
    const edited = this.dirty;
    this.model = model;
    this.#form.model = model;
    if (!base || (goal && sameGoal(goal, base))) this.#form.goal = model.policy.intent;
    if (!base || tidy(budget) === tidy(base.budget)) this.#form.budget = model.policy.intent.budget;
    if (!this.dirty) this.accept();
    return { dropped: edited && !base };
  }

  /** The admin knows of the served policy. */
  accept() {
    this.seen = this.model.policy;
  }

  /** `entries` are those of the history, newest first. */
  conflict(entries) {
    const { policy, routes } = this.model;
    const words = (intent) => describe(intent, routes.length > 1);
    const entry = entries.find(({ version }) => version === policy.version);
    const who = entry ? `${entry.who}, ${when(entry.at)}` : `version ${policy.version}`;
    const { intent } = this.#form;
    return (
      `Not applied yet: somebody else changed the policy (${who}) ` +
      `from “${words(this.seen.intent)}” to “${words(policy.intent)}”.` +
      (intent ? ` Your edit would make it “${words(intent)}”.` : "")
    );
  }
}
