// The Review view: draws the queue, and turns keys and taps into decisions.

import { byId, isTyping } from "../dom.js";
import { stored } from "../pictures.js";
import { DESCRIPTION } from "./cards.js";
import { Gate } from "./labelling/gate.js";
import { outbox } from "./decisions/outbox.js";
import { Picker } from "./labelling/picker.js";
import { Proposal } from "./labelling/proposal.js";
import { Queue } from "./queue.js";
import { recent } from "./decisions/recent.js";
import { drawCaption, drawStage, notify } from "./stage.js";
import { Tiles } from "./decisions/tiles.js";
import { Zoom } from "./zoom.js";

const ACTIVITY = ["keydown", "input", "pointerdown", "pointermove", "wheel"];

const COMMANDS = {
  skip: (event) => decide(event, shown.card, "skip", {}, "Skipped"),
  undo: () => queue.undo(recent.undoable),
  none: (event) => shown.picture && admits(event) && proposal.show(shown.card, picker.query),
};
const SHORTCUTS = { ArrowRight: "skip", ArrowLeft: "undo", "-": "none" };

let queue;
/** The `card` and `picture` that are in the document. */
let shown = {};
const gate = new Gate((open) => (byId("subject").ariaBusy = !open));
const label = (event, card, fields, name) => decide(event, card, "label", fields, name);
const picker = new Picker((e, card, name) => label(e, card, { label: name }, name), COMMANDS.none);
const proposal = new Proposal(label);
const tiles = new Tiles((decision) => queue.undo(decision));
const zoom = new Zoom(byId("subject-picture"), notify);

export function enter(signal) {
  const on = (type, handle) => addEventListener(type, handle, { signal });
  queue = new Queue(signal, draw, notify);
  on("keydown", press);
  for (const type of ACTIVITY) on(type, queue.renew);
  on("pagehide", () => queue.close());
  on("pageshow", () => queue.resume());
  outbox.addEventListener("change", draw, { signal });
  signal.addEventListener("abort", () => {
    present(null);
    tiles.clear();
    notify("");
  });
  present(null);
  draw();
}

function admits(event) {
  if (gate.admits(event)) return true;
  if (shown.card) notify("Ignored: this image had only just appeared.", "plain");
  return false;
}

function decide(event, card, ...decision) {
  if (card && admits(event)) queue.decide(card, ...decision);
}

function press(event) {
  const { key, target } = event;
  const [typing, character] = [isTyping(event), key.length === 1];
  // AltGr, which some letters need, comes as Ctrl and Alt.
  const chord =
    (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const undoChord = chord && key === "z" && !event.altKey && !event.shiftKey && !typing;
  // A key that is held down would run on into the next image.
  const held = event.repeat && (key === "Enter" || (!typing && (character || key in SHORTCUTS)));
  const pans = event.shiftKey && key.startsWith("Arrow");
  if (held && !pans) return event.preventDefault();
  if (proposal.open || event.isComposing || (chord && !undoChord)) return;
  if ([" ", "Enter"].includes(key) && target.matches("a, button")) return; // its click follows

  const free = !typing && !(character && picker.spells(key));
  if (free && zoom.press(event)) return event.preventDefault();
  const command = undoChord ? "undo" : free && SHORTCUTS[key];
  if (command) COMMANDS[command](event);
  if (command || picker.press(event)) event.preventDefault();
}

function draw() {
  tiles.draw(shown.card);
  if (queue.card !== shown.card || queue.card?.picture !== shown.picture) present(queue.card);
  drawStage(queue);
  byId("undo").ariaDisabled = !recent.undoable;
}

function present(card) {
  shown = { card, picture: card?.picture };
  gate.shut();
  proposal.close();
  zoom.show(card?.picture, (size) => stored(card.claim.id, DESCRIPTION, size));
  byId("skip").ariaDisabled = !card;
  byId("none").ariaDisabled = !card?.picture;
  const labels = recent.decisions.map(({ fields }) => fields.label);
  picker.show(card, labels);
  drawCaption(card);
  if (card) gate.openWhenSeen();
}

for (const [name, command] of Object.entries(COMMANDS)) {
  byId(name).addEventListener("click", command);
}
