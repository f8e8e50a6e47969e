// One reviewer's part of the queue: the card on show, and those loaded behind it.

import { api } from "../server/api.js";
import { quoted } from "../format.js";
import { coalesced, poll } from "../server/polling.js";
import { session } from "../server/session.js";
import { Card, act, isGone } from "./cards.js";
import { outbox } from "./decisions/outbox.js";
import { recent } from "./decisions/recent.js";

const AHEAD = 2;
/** Shares of a lease: after one, activity renews it; after the other, it is too old to rely on. */
const [RENEWABLE, STALE] = [0.1, 0.5];

export class Queue {
  card = null;
  /** Why there is no card: loading, empty, unreachable, taken (by somebody else) or closed. */
  state = "loading";
  /** `{waiting, skipped}`, or null while the server hasn't said. */
  counts = null;
  #ahead = [];
  /** The undo that is under way, if any. */
  #undoing = null;
  #who = session.person;
  #changed;
  #report;

  constructor(signal, changed, report) {
    this.#changed = () => signal.aborted || changed();
    this.#report = report;
    signal.addEventListener("abort", () => this.close());
    poll(this.#fill, 1500, signal);
  }

  get #stopped() {
    return ["taken", "closed"].includes(this.state);
  }

  /** Label or skip `card`. The next one shows at once, while the decision is being saved. */
  decide(card, action, fields, name) {
    if (card !== this.card) return;
    const decision = { claim: card.claim, action, fields, name };
    this.card = null;
    recent.add(decision);
    outbox.add(decision);
    this.#advance();
    this.#fill();
  }

  /** Take back one decision, and show its image again. */
  undo(decision) {
    if (!decision || this.#undoing) return;
    if (this.card) this.#ahead.unshift(this.card);
    [this.card, this.state] = [null, "loading"];
    this.#undoing = this.#reopen(decision).then(() => {
      this.#undoing = null;
      this.#advance();
      this.#fill();
    });
    this.#changed();
  }

  /** The reviewer is at work. A lease that ran out is good again if nobody else has the image. */
  renew = coalesced(async () => {
    const { card } = this;
    if (!card || card.age < RENEWABLE) return;
    try {
      await card.renew();
    } catch (error) {
      // No other card takes its place unasked: what is being typed was meant for this one.
      if (isGone(error) && card === this.card) [this.card, this.state] = [null, "taken"];
      this.#changed();
    }
  });

  async reload() {
    await this.card?.load();
    this.#changed();
  }

  async recallSkipped() {
    await api.post("review/recall").catch((error) => this.#report(error.message));
    this.resume();
  }

  resume() {
    this.state = "loading";
    this.#advance();
    this.#fill();
  }

  /** Give every lease back, so that others can have the images. */
  close() {
    for (const card of [this.card, ...this.#ahead]) if (card) this.#release(card);
    [this.card, this.#ahead, this.state] = [null, [], "closed"];
    this.#changed();
  }

  async #reopen(decision) {
    const name = quoted(decision.name);
    if (!outbox.failing) await outbox.flush(); // or the undo could overtake the save
    if (outbox.find(decision)) return this.#report(`${name} can be corrected once it is saved.`);
    try {
      const card = new Card(await act(decision.claim, "undo"));
      card.corrects = decision;
      recent.withdraw(decision);
      this.#hold(await card.load(), "unshift");
    } catch (error) {
      if (!isGone(error)) return this.#report(`${error.message} Undo ${name} again.`);
      recent.settle(decision);
      this.#report(`Too late to undo ${name}: the image was since taken, corrected or erased.`);
    }
  }

  /** A lease that can't be given back runs out by itself. */
  #release({ claim }) {
    if (session.person === this.#who) outbox.add({ claim, action: "release" });
  }

  #hold(card, end) {
    if (this.state === "closed") this.#release(card);
    else this.#ahead[end](card);
  }

  /** The card on show is never replaced by another behind the reviewer's back. */
  #advance() {
    for (const card of this.#ahead) if (card.age > STALE) this.#release(card);
    this.#ahead = this.#ahead.filter((card) => card.age <= STALE);
    if (!this.card && !this.#undoing && !this.#stopped && this.#ahead.length) {
      [this.card, this.state] = [this.#ahead.shift(), "loading"];
    }
    this.#changed();
  }

  /** Nothing more is claimed for a reviewer who has gone away. */
  get #wanted() {
    return !this.#stopped && this.#ahead.length < AHEAD && !(this.card?.age > STALE);
  }

  /** Claim until enough cards are ahead. Gives the state to show if none is on show. */
  async #claim() {
    while (this.#wanted) {
      await Promise.all([outbox.flush(), this.#undoing]);
      // A claim could lease an image anew whose label is unsaved, and so void that label.
      if (outbox.failing) return "unreachable";
      if (outbox.pending.length || !this.#wanted) continue;
      const claim = await api.post("review/claim");
      if (!claim) return "empty";
      this.#hold(await new Card(claim).load(), "push");
      this.#advance();
    }
    return "loading";
  }

  #fill = coalesced(async () => {
    this.#advance();
    const lack = await this.#claim().catch(() => "unreachable");
    const answers = lack !== "unreachable" && this.state !== "closed";
    this.counts = answers ? await api.get("review/queue").catch(() => null) : null;
    if (!this.card && !this.#undoing && !this.#stopped) this.state = lack;
    this.#changed();
  });
}
