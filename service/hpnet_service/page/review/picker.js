// The list of classes and its search field.

import { bar, byId, html, say } from "../dom.js";
import { belief, count } from "../format.js";
import { allHaveKeys, matching, offered } from "./choices.js";

const MOST_ROWS = 40;
const [list, search] = ["choices", "search"].map(byId);

export class Picker {
  #card = null;
  #rows = [];
  #choose;

  /** `choose` gets the event, the card that the row was drawn for, and the label. */
  constructor(choose) {
    this.#choose = choose;
    search.addEventListener("input", () => this.#draw());
  }

  show(card, recent) {
    const focused = byId("picker").contains(document.activeElement);
    this.#card = card?.picture ? card : null;
    this.#rows = this.#card ? offered(card.classes, card.claim.suggestions, recent) : [];
    search.value = "";
    search.disabled = !this.#card;
    if (this.#card) search.placeholder = `Search ${count(card.classes.length)} classes`;
    this.#draw();
    if (focused) list.focus({ preventScroll: true });
  }

  /** Act on a key, and say whether it was one of the picker's. */
  press(event) {
    const [key, inSearch] = [event.key.toLowerCase(), event.target === search];
    const row = this.#rows.find((row) => row.key === key);
    if (key === "arrowdown" || key === "arrowup") this.#move(key === "arrowdown" ? 1 : -1);
    else if (key === "escape") this.#clear();
    else if (inSearch && key === "enter") this.#chooseFirst(event);
    else if (inSearch) return false;
    else if (key === "/") search.focus();
    else if (row && !search.value) this.#choose(event, this.#card, row.label);
    else {
      const searches = search.value || (this.#card && !allHaveKeys(this.#card.classes));
      if (searches && /^[\p{L}\d]$/u.test(key)) search.focus(); // the key then lands there
      return false;
    }
    return true;
  }

  #chooseFirst(event) {
    const [first] = search.value.trim() ? matching(this.#rows, search.value) : [];
    if (first) this.#choose(event, this.#card, first.label);
  }

  #clear() {
    search.value = "";
    this.#draw();
    list.focus();
  }

  #move(step) {
    const stops = [search, ...list.querySelectorAll("button")];
    const at = Math.max(0, stops.indexOf(document.activeElement));
    // From the search field, the first match is already the one that Enter takes.
    const past = at === 0 && step > 0 && search.value && stops.length > 2 ? 1 : 0;
    stops[at + step + past]?.focus();
  }

  #draw() {
    const query = search.value.trim();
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
    say(byId("choices-rest"), query && !rows.length ? "No class matches." : rest);
  }

  #button({ label, key, confidence }) {
    const card = this.#card;
    const click = (event) => this.#choose(event, card, label);
    const suggested = confidence != null;
    return html(
      "button",
      { type: "button", class: suggested ? "suggested" : null, "aria-keyshortcuts": key, click },
      key && html("kbd", { "aria-hidden": "true" }, key),
      html("span", {}, label),
      suggested && bar(confidence),
      suggested && html("small", {}, belief(confidence)),
    );
  }
}
