// Building elements. Strings become text nodes, so nothing is ever read as markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);

export const svg = (tag, ...rest) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

function fill(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

/** Show a message in a live region, or clear it. Repeating one would have it read out again. */
export function say(region, text = "", tone = "bad") {
  if (region.textContent !== text) region.textContent = text;
  region.dataset.tone = tone;
}

/** Fill a `<dl>` from [term, value] pairs, leaving out those with no value. */
export function define(list, pairs) {
  const rows = pairs.filter(([, value]) => value != null);
  list.replaceChildren(
    ...rows.map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value))),
  );
}

/** A bar that is filled to `share`. */
export const bar = (share) => html("progress", { value: share, max: 1, "aria-hidden": "true" });

/** Give a button its words, or hide it if there are none. */
export function offer(button, text) {
  button.hidden = !text;
  if (text && button.textContent !== text) button.textContent = text;
}

export const isTyping = (event) => event.target.matches("input, textarea, select");
