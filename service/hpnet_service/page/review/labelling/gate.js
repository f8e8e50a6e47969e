// Decides whether a key or a tap can have been meant for the image on show.

/** Nobody sees an image and answers it faster, so such input was meant for the one before. */
const REACTION_MS = 200;

export class Gate {
  #opensAt = Infinity;
  #turn = 0;
  #timer;
  #notify;

  /** `notify` is told when the gate opens and shuts. */
  constructor(notify) {
    this.#notify = notify;
  }

  shut() {
    this.#turn += 1;
    this.#opensAt = Infinity;
    clearTimeout(this.#timer);
    this.#notify(false);
  }

  /** Open once what is now in the document has been painted and could have been seen. */
  openWhenSeen() {
    const turn = this.#turn;
    // The second frame begins after the first is painted. A hidden tab has no frames.
    requestAnimationFrame(() => requestAnimationFrame(() => turn === this.#turn && this.#wait()));
  }

  /**
   * Early input is dropped, never kept for later, and restarts the wait: the rest of a burst is
   * meant for the same wrong image. It goes by when the key was pressed, not when it is handled.
   */
  admits(event) {
    if (event.timeStamp >= this.#opensAt) return true;
    if (this.#opensAt < Infinity) this.#wait();
    return false;
  }

  #wait() {
    this.#opensAt = performance.now() + REACTION_MS;
    clearTimeout(this.#timer);
    this.#notify(false);
    this.#timer = setTimeout(() => this.#notify(true), REACTION_MS);
  }
}
