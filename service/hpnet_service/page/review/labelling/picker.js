// The list of classes and its search field.

import { bar, byId, html, say } from "../../dom.js";
import { belief, count } from "../../format.js";
import { beginning, matching, offered } from "./choices.js";

const MOST_ROWS = 40;
const [list, search] = ["choices", "search"].map(byId);

export class Picker {
  #card = null;
  /** Those of the latest card, also while the next one loads. */
  #classes = [];
  #rows = [];
  #choose;
  #propose;

  /**
   * `choose` gets the event, the card that the row was drawn for, and the label. `propose` gets
   * the Enter that follows a name which no class has.
   */
  constructor(choose, propose) {
    [this.#choose, this.#propose] = [choose, propose];
    search.addEventListener("input", () => this.#draw());
  }

  get query() {
    return search.value.trim();
  }

  show(card, recent) {
    // What is typed while an image loads is kept: the end of a name can be another class's start.
    if (this.#card) search.value = "";
    const focused = byId("picker").contains(document.activeElement);
    this.#card = card?.picture ? card : null;
    this.#classes = this.#card?.classes ?? this.#classes;
    this.#rows = this.#card ? offered(card.classes, card.claim.suggestions, recent) : [];
    if (this.#card)
      search.placeholder = `Type to find one of ${count(card.classes.length)} classes`;
    this.#draw();
    if (focused && !search.value) list.focus({ preventScroll: true });
  }

  /** Whether this character belongs to a name, whatever else it is a shortcut for. */
  spells(key) {
    return Boolean(search.value) || beginning(this.#classes, key).length > 0;
  }

  /** Act on a key, and say whether it was one of the picker's. */
  press(event) {
    const [key, inSearch] = [event.key.toLowerCase(), event.target === search];
    const row = this.#rows.find((row) => row.key === key);
    if (key === "arrowdown" || key === "arrowup") this.#move(key === "arrowdown" ? 1 : -1);
    else if (key === "escape") this.#clear();
    else if (key === "enter") this.#enter(event);
    else if (inSearch) return false;
    else if (row && !search.value) this.#choose(event, this.#card, row.label);
    else if (key === "/" && !this.spells(key)) search.focus();
    else if (/\d/.test(key) && !this.#card && !this.spells(key))
      return false; // a key, too early
    else {
      if (/^(\S|dead|process|backspace)$/u.test(key)) search.focus(); // the key then lands there
      return false;
    }
    return true;
  }

  /** A match that could be another class takes a second Enter. */
  #enter(event) {
    if (!this.query || !this.#card) return;
    const [first] = matching(this.#rows, this.query);
    if (!first) return this.#propose(event);
    if (first.sure) return this.#choose(event, this.#card, first.label);
    list.querySelector("button").focus();
    say(byId("choices-rest"), "Which one? Enter takes the marked class.");
  }

  #clear() {
    search.value = "";
    this.#draw();
    list.focus();
  }

  #move(step) {
    const stops = [search, ...list.querySelectorAll("button")];
    const at = Math.max(0, stops.indexOf(document.activeElement));
    stops[at + step]?.focus();
  }

  #draw() {
    const { query } = this;
    const rows = query ? matching(this.#rows, query) : this.#rows;
    const items = rows.slice(0, MOST_ROWS).flatMap((row, index) => {
      const starts = row.group !== rows[index - 1]?.group;
      return [...(starts ? [html("h2", {}, row.group)] : []), this.#button(row)];
    });
    const more = rows.length - MOST_ROWS;
    list.replaceChildren(...items);
    list.classList.toggle("searched", Boolean(query));
    list.scrollTop = 0;
    const rest = more > 0 ? `${count(more)} more. Type to find one.` : "";
    const unknown = this.#card && !rows.length;
    say(byId("choices-rest"), unknown ? "No class matches. Enter proposes a new one." : rest);
  }

  #button({ label, key, confidence, sure }) {
    const card = this.#card;
    const click = (event) => this.#choose(event, card, label);
    const suggested = confidence != null;
    const kinds = [suggested && "suggested", sure && "sure"].filter(Boolean).join(" ");
    return html(
      "button",
      { type: "button", class: kinds, "aria-keyshortcuts": key, click },
      key && html("kbd", { "aria-hidden": "true" }, key),
      html("span", {}, label),
      suggested && bar(confidence),
      suggested && html("small", {}, belief(confidence)),
    );
  }
}
