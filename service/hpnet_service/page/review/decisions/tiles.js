// The row of latest decisions. Pressing one brings its image back to be corrected.

import { byId, html } from "../../dom.js";
import { stored } from "../../pictures.js";
import { outcomeOf, recent } from "./recent.js";

const SIDE = 80;
const WORDS = { saved: "", saving: "Saving: ", lost: "Not saved: " };
const list = byId("recent");

export class Tiles {
  /** By lease. A tile stays the same element, so that a press or the focus on it isn't lost. */
  #tiles = new Map();
  #correct;

  /** `correct` is given the decision whose tile was pressed. */
  constructor(correct) {
    this.#correct = correct;
  }

  /** `card` is the one that was on show last, whose picture needn't be loaded again. */
  draw(card) {
    const before = this.#tiles;
    this.#tiles = new Map();
    for (const decision of recent.decisions) {
      const [{ lease }, outcome] = [decision.claim, outcomeOf(decision)];
      const tile = before.get(lease) ?? this.#tile(decision, card);
      const [button, text] = [tile.firstChild, WORDS[outcome] + decision.name];
      tile.className = outcome;
      button.lastChild.textContent = button.title = text;
      button.ariaLabel = outcome === "lost" ? text : `Correct ${text}`;
      button.disabled = outcome === "lost";
      this.#tiles.set(lease, tile);
    }
    const tiles = [...this.#tiles.values()];
    const same = tiles.length === before.size && tiles.every((t, at) => t === list.children[at]);
    if (!same) list.replaceChildren(...tiles);
  }

  clear() {
    this.#tiles.clear();
    list.replaceChildren();
  }

  #tile(decision, card) {
    const canvas = html("canvas", { width: SIDE, height: SIDE });
    const paint = (image) => {
      const scale = SIDE / Math.min(image.naturalWidth, image.naturalHeight);
      const [width, height] = [scale * image.naturalWidth, scale * image.naturalHeight];
      const corner = [(SIDE - width) / 2, (SIDE - height) / 2];
      canvas.getContext("2d").drawImage(image, ...corner, width, height);
    };
    if (card?.claim.lease !== decision.claim.lease) {
      stored(decision.claim.id, "", 2 * SIDE).then(paint, () => {}); // the name is enough
    } else if (card.picture) paint(card.picture);
    const click = () => this.#correct(decision);
    return html("li", {}, html("button", { type: "button", click }, canvas, html("span")));
  }
}
