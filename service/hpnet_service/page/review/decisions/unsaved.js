// Tells, on every view, of labels that are not saved, and keeps trying to save them.

import { byId, offer, say } from "../../dom.js";
import { count, plural, quoted } from "../../format.js";
import { poll } from "../../server/polling.js";
import { session } from "../../server/session.js";
import { outbox } from "./outbox.js";

const NAMED = 3;
/** Saves are mostly so quick that a notice would only flicker. */
const SLOW_MS = 2500;

/** Labels from an earlier visit, whose saving is news. */
const inherited = new Set(outbox.labels);
let recovered = [];
let shown = {};

export function watchUnsaved() {
  outbox.addEventListener("change", draw);
  outbox.addEventListener("saved", ({ detail }) => {
    if (inherited.delete(detail)) recovered.push(detail);
  });
  session.onLeaving(() => {
    for (const label of outbox.labels) inherited.add(label);
    recovered = [];
  });
  session.addEventListener("change", () => {
    draw();
    outbox.flush();
  });
  addEventListener("beforeunload", (event) => {
    const own = session.lapsed ? outbox.labels : outbox.pending;
    if (own.some(({ action }) => action === "label")) event.preventDefault();
  });
  poll(outbox.flush, 2000);
  poll(draw, 1000);
}

function names(labels) {
  const trusted = session.lapsed || session.may("reviewer"); // a reference can name a customer
  const about = ({ reference }) => (trusted && reference ? ` for ${reference}` : "");
  const named = labels.slice(0, NAMED).map(({ name, claim }) => quoted(name) + about(claim));
  const more = labels.length > NAMED ? ` and ${count(labels.length - NAMED)} more` : "";
  return named.join(", ") + more;
}

/** The most pressing thing to say. */
function notice() {
  const open = outbox.labels.filter((label) => !label.lost);
  const lost = outbox.labels.filter((label) => label.lost);
  const mine = open.filter((label) => outbox.pending.includes(label));
  const others = open.filter((label) => !mine.includes(label));
  const unsaved = (labels) => `${plural(labels.length, "label")} not saved yet: ${names(labels)}.`;

  if (mine.some(({ fault, at }) => fault || Date.now() - at > SLOW_MS)) {
    const fault = mine.find(({ fault }) => fault)?.fault ?? "The server is slow to answer.";
    const text = `${unsaved(mine)} ${fault} Still trying.`;
    return { text, tone: "warn" };
  }
  if (others.length) {
    const who = [...new Set(others.map(({ who }) => who))].join(" and ");
    const adoptable = session.may("reviewer");
    const advice = adoptable ? `Given by ${who}.` : `Sign in as ${who} to save.`;
    const text = `${unsaved(others)} ${advice}`;
    return { text, tone: "warn", labels: others, adoptable, close: "Discard" };
  }
  if (lost.length) {
    const why = "Somebody else took over or erased the image. If it needs a label, it comes again.";
    return { text: `Not saved: ${names(lost)}. ${why}`, tone: "bad", labels: lost, close: "OK" };
  }
  if (!recovered.length) return {};
  const text = `${plural(recovered.length, "label")} from earlier now saved: ${names(recovered)}.`;
  return { text, tone: "good", close: "OK" };
}

function draw() {
  shown = notice();
  byId("unsaved").hidden = !shown.text;
  byId("unsaved").dataset.tone = shown.tone;
  say(byId("unsaved-about"), shown.text, shown.tone);
  offer(byId("unsaved-adopt"), shown.adoptable && `Save as ${session.person.name}`);
  offer(byId("unsaved-close"), shown.close);
}

byId("unsaved-adopt").addEventListener("click", () => outbox.adopt(shown.labels));
byId("unsaved-close").addEventListener("click", () => {
  if (shown.labels) outbox.discard(shown.labels);
  else recovered = [];
  draw();
});
