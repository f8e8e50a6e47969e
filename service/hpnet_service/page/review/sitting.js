// One reviewer's sitting: the card on show, those loaded behind it, and the decisions made.

import { coalesced, poll } from "../polling.js";
import { act, draw, release, reopen } from "./cards.js";

const AHEAD = 2;
const UNDOABLE = 20;

/** The lease is stale or the image erased, so trying again is no use. */
const isGone = (error) => [404, 409].includes(error.status);

export class Sitting {
  card = null;
  /** Why there is no card: loading, empty, paused or unreachable. */
  state = "loading";
  /** Newest last: `{card, name, action, outcome}`, where `outcome` is saving, saved or lost. */
  decisions = [];
  waiting = null;
  labelled = 0;
  #ahead = [];
  #saving = Promise.resolve();
  #undoing = 0;
  #changed;
  #report;

  constructor(signal, changed, report) {
    this.#changed = () => signal.aborted || changed();
    this.#report = report;
    signal.addEventListener("abort", () => this.pause());
    poll(() => this.#tick(), 1500, signal);
  }

  get undoable() {
    return this.decisions.findLast((decision) => decision.outcome !== "lost");
  }

  /** Label or skip `card`. The next one shows at once, while the decision is being saved. */
  decide(card, action, fields, name) {
    if (card !== this.card) return;
    const decision = { card, name, action, outcome: "saving" };
    this.decisions = [...this.decisions.slice(1 - UNDOABLE), decision];
    this.#track(this.#save(decision, fields));
    this.card = null;
    this.#advance();
    this.#fill();
  }

  /** Bring back the last image decided. It waits for saves, so that it can't overtake one. */
  undo() {
    const decision = this.undoable;
    if (!decision || this.state === "paused") return;
    this.decisions = this.decisions.filter((other) => other !== decision);
    if (this.card) this.#ahead.unshift(this.card);
    [this.card, this.state] = [null, "loading"];
    this.#undoing += 1;
    this.#changed();
    this.#saving = this.#saving.then(async () => {
      try {
        if (decision.outcome === "saved") {
          this.#hold(await reopen(decision.card), "unshift");
          this.#count(decision, -1);
        }
      } catch (error) {
        if (!isGone(error)) this.decisions.push(decision);
        this.#report(`“${decision.name}” was not undone. ${error.message}`);
      }
      this.#undoing -= 1;
      this.#advance();
      this.#fill();
    });
  }

  /** Give every lease back, so that others can have the images. */
  pause() {
    for (const card of [this.card, ...this.#ahead]) if (card) release(card);
    [this.card, this.#ahead, this.state] = [null, [], "paused"];
    this.#changed();
  }

  resume() {
    this.state = "loading";
    this.#changed();
    this.#fill();
  }

  #track(request) {
    this.#saving = this.#saving.then(() => request);
  }

  async #save(decision, fields) {
    const { card, action, name } = decision;
    try {
      await act(card, action, fields);
      decision.outcome = "saved";
      this.#count(decision, 1);
    } catch (error) {
      decision.outcome = "lost";
      if (isGone(error)) {
        const next = "It comes round again if it still needs a label.";
        this.#report(`“${name}” was not saved: that image was no longer yours. ${next}`);
      } else {
        this.#report(`“${name}” was not saved, so that image comes again. ${error.message}`);
        this.#hold(card, "unshift");
      }
    }
    this.#advance();
  }

  #count({ action }, step) {
    if (action !== "label") return;
    this.labelled += step;
    this.waiting -= step;
  }

  #hold(card, end) {
    if (this.state === "paused") release(card);
    else this.#ahead[end](card);
  }

  /** The card on show is never replaced by another behind the reviewer's back. */
  #advance() {
    while (!this.card && !this.#undoing && this.#ahead.length) {
      const card = this.#ahead.shift();
      if (Date.now() < card.freshUntil) this.#show(card);
      else this.#track(release(card));
    }
    this.#changed();
  }

  #show(card) {
    [this.card, this.state] = [card, "loading"];
    setTimeout(() => {
      if (this.card === card) this.pause();
    }, card.usableUntil - Date.now());
  }

  async #tick() {
    // Timers stand still while a laptop sleeps, and leases don't.
    if (this.card && Date.now() > this.card.usableUntil) this.pause();
    await this.#fill();
  }

  #fill = coalesced(async () => {
    while (this.state !== "paused" && this.#ahead.length < AHEAD) {
      await this.#saving;
      if (this.state === "paused") return;
      let [card, lack] = [null, "empty"];
      try {
        card = await draw();
        const held = this.#ahead.length + (this.card ? 1 : 0);
        this.waiting = card?.claim.backlog ?? held;
      } catch {
        lack = "unreachable";
      }
      if (card) this.#hold(card, "push");
      else if (!this.card && !this.#undoing && this.state !== "paused") this.state = lack;
      this.#advance();
      if (!card) return;
    }
  });
}
