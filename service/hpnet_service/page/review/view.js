// The Review view: draws the sitting, and turns keys and taps into decisions.

import { byId, html, isTyping, say } from "../dom.js";
import { REASONS, count, duration, score } from "../format.js";
import { Gate } from "./gate.js";
import { Picker } from "./picker.js";
import { Sitting } from "./sitting.js";

const [view, stage, dialog] = ["review", "subject", "none-dialog"].map(byId);
const IDLE = {
  loading: ["", ""],
  empty: ["All caught up", "Nothing waits for you. New images appear here as they arrive."],
  paused: ["Paused", "You were away, so your images went back to the queue for others."],
  unreachable: ["The queue isn't answering", "Still trying. Labels that were saved are safe."],
};

let sitting;
let shown; // the card in the document, null for none, and undefined before the first drawing
let toastTimer;
const gate = new Gate((open) => (stage.ariaBusy = !open));
const picker = new Picker((event, card, label) => decide(event, card, "label", { label }, label));

export function enter(signal) {
  sitting = new Sitting(signal, draw, (message) => toast(message, "bad", 12_000));
  addEventListener("keydown", press, { signal });
  addEventListener("pagehide", () => sitting.pause(), { signal });
  signal.addEventListener("abort", () => {
    dialog.close();
    gate.shut();
    shown = undefined;
    for (const id of ["subject-picture", "recent"]) byId(id).replaceChildren();
  });
  draw();
}

function toast(message, tone, milliseconds) {
  const region = byId("review-notice");
  if (tone !== "bad" && region.textContent && region.dataset.tone === "bad") return;
  say(region, message, tone);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => say(region), milliseconds);
}

function admits(event) {
  if (gate.admits(event)) return true;
  if (shown) toast("Ignored: this image had only just appeared.", "plain", 1500);
  return false;
}

function decide(event, card, ...decision) {
  if (card && admits(event)) sitting.decide(card, ...decision);
}

const COMMANDS = {
  skip: (event) => decide(event, shown, "skip", {}, "Skipped"),
  undo: () => sitting.undo(),
  none(event) {
    if (!shown?.picture || !admits(event)) return;
    byId("proposed").value = byId("search").value.trim();
    dialog.showModal();
  },
};
const SHORTCUTS = { ArrowRight: "skip", ArrowLeft: "undo", "-": "none" };

function press(event) {
  const { key, target } = event;
  const [typing, chord] = [isTyping(event), event.ctrlKey || event.metaKey || event.altKey];
  const undoChord = chord && key === "z" && !event.altKey && !event.shiftKey && !typing;
  if (dialog.open || event.isComposing || (chord && !undoChord)) return;
  const command = undoChord ? "undo" : !typing && SHORTCUTS[key];
  const activates = [" ", "Enter"].includes(key) && target.matches("a, button");
  const answers = key.length === 1 || key === "Enter";
  // A key that is held down would run on into the next image.
  const held = event.repeat && (command || key === "Enter" || (answers && !typing));
  if (held || command) event.preventDefault();
  if (held || activates) return; // a button's click comes to the gate by itself
  if (command) COMMANDS[command](event);
  else if (shown && ((answers && !admits(event)) || picker.press(event))) event.preventDefault();
}

function draw() {
  if (sitting.card !== shown) present(sitting.card);
  const [title, about] = shown
    ? [shown.fault && "This image can't be shown", shown.fault]
    : IDLE[sitting.state];
  const [resume, paused] = [byId("resume"), sitting.state === "paused"];
  byId("idle").hidden = !title;
  byId("idle-tick").style.display = !shown && sitting.state === "empty" ? "" : "none";
  say(byId("idle-title"), title);
  say(byId("idle-about"), about);
  if (resume.hidden === paused) {
    resume.hidden = !paused;
    (paused ? resume : byId("choices")).focus({ preventScroll: true });
  }
  view.classList.toggle("idle", !shown && Boolean(title));
  byId("undo").ariaDisabled = !sitting.undoable || paused;
  byId("progress").textContent =
    sitting.waiting == null
      ? ""
      : `${count(sitting.waiting)} waiting · ${count(sitting.labelled)} labelled in this sitting`;
  byId("recent").replaceChildren(...sitting.decisions.slice(-6).reverse().map(recentItem));
}

function present(card) {
  shown = card;
  gate.shut();
  dialog.close();
  byId("subject-picture").replaceChildren(...(card?.picture ? [card.picture] : []));
  byId("skip").ariaDisabled = !card;
  byId("none").ariaDisabled = !card?.picture;
  const labelled = sitting.decisions.filter(({ action }) => action === "label");
  picker.show(card, labelled.map(({ name }) => name).reverse());
  caption(card?.claim);
  if (card) gate.openWhenSeen();
}

function caption(claim) {
  const { audit, reason, hardness, reference, queued_at } = claim ?? {};
  const age = claim && `Waiting ${duration((Date.now() - new Date(queued_at)) / 1000)}`;
  const facts = [hardness != null && `Hardness ${score(hardness)}`, age].filter(Boolean);
  byId("subject-reason").textContent = audit
    ? "An audit, so the model's answer is hidden."
    : (REASONS[reason] ?? "");
  byId("subject-facts").textContent = facts.join(" · ");
  byId("subject-reference").textContent = byId("subject-reference").title = reference ?? "";
}

function recentItem({ card, name, outcome }) {
  const thumbnail = outcome === "lost" || !card.picture ? html("i", {}, "!") : card.picture;
  const text = outcome === "lost" ? `Not saved: ${name}` : name;
  return html("li", { class: outcome, title: text }, thumbnail, html("span", {}, text));
}

for (const [name, command] of Object.entries(COMMANDS))
  byId(name).addEventListener("click", command);
byId("resume").addEventListener("click", () => sitting.resume());
byId("none-cancel").addEventListener("click", () => dialog.close());
byId("none-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const proposed = byId("proposed").value.trim() || undefined;
  const name = proposed ? `None: ${proposed}` : "None of these";
  if (dialog.open) decide(event, shown, "label", { none_of_these: true, proposed }, name);
});
