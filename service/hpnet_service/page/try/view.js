// The Try view: send images, and show what becomes of them.

import { byId, html, isTyping, say } from "../dom.js";
import { count, printable } from "../format.js";
import { picture, stored } from "../pictures.js";
import { poll } from "../server/polling.js";
import { promiseOf } from "../promise.js";
import { served } from "../server/served.js";
import { session } from "../server/session.js";
import { drawAnswer } from "./answer.js";
import { chosen, transferred } from "./files.js";
import { Gallery } from "./gallery.js";
import { Rows } from "./rows.js";
import { Uploads } from "./uploads.js";

const NAMED_CLASSES = 12;
const [view, drop, notice, reference] = ["try", "drop", "try-notice", "reference"].map(byId);
const invitation = drop.firstElementChild;
const [rows, gallery] = [new Rows(select), new Gallery(take)];

/** The latest try, and the one of its images that is on show. */
let [uploads, selected] = [null, null];
/** The selected image, while only the server can make a picture of it. */
let unseen = null;

export function enter(signal) {
  const on = (type, handle) => addEventListener(type, handle, { signal });
  const receive = (event, transfer) => {
    event.preventDefault();
    take(() => transferred(transfer));
  };
  on("dragover", (event) => {
    event.preventDefault();
    view.classList.add("dragging");
  });
  for (const type of ["dragleave", "drop"]) on(type, () => view.classList.remove("dragging"));
  on("drop", (event) => receive(event, event.dataTransfer));
  on("paste", (event) => {
    if (event.clipboardData.files.length || !isTyping(event)) receive(event, event.clipboardData);
  });
  served.watch(introduce, signal);
  poll(() => uploads?.follow(selected), 1500, signal);
}

function introduce() {
  const { model, fault } = served;
  const kept = model && !model.alarm && !fault;
  byId("guarantee").textContent = kept ? promiseOf(model.policy) : (fault?.message ?? "");
  if (!model) return;
  gallery.follow(model);
  const more = model.classes.length - NAMED_CLASSES;
  const names = model.classes.slice(0, NAMED_CLASSES).join(", ");
  byId("knows").textContent =
    `This model knows ${names}${more > 0 ? ` and ${count(more)} more` : ""}.`;
  for (const upload of uploads?.all ?? []) rows.draw(upload, model);
  drawAnswer(selected, model);
}

/** `find` gives the files. */
async function take(find) {
  try {
    begin(await find());
  } catch (error) {
    say(notice, error.message, "warn");
  }
}

/** With no files, this leaves nothing of the last try. */
function begin(files) {
  uploads?.stop();
  const mine = new Uploads(files, printable(reference.value), (upload) => {
    if (mine === uploads) update(upload);
  });
  uploads = mine;
  reference.value = "";
  say(notice);
  rows.list(uploads.all);
  select(uploads.all[0] ?? null);
  uploads.send();
}

async function update(upload) {
  // Where the answer is the newer of the two, it must not be called outdated.
  if (upload.answer?.policy_version > served.model?.policy.version) await served.refresh();
  if (!uploads.all.includes(upload)) return;
  rows.draw(upload, served.model);
  rows.summarise(uploads);
  if (upload !== selected) return;
  drawAnswer(upload, served.model);
  if (upload === unseen && upload.result && session.may("reviewer")) {
    unseen = null;
    show(upload, await stored(upload.result.item, upload.name).catch(() => drop.firstChild));
  }
}

async function select(upload) {
  [selected, unseen] = [upload, null];
  rows.mark(upload);
  drawAnswer(upload, served.model);
  if (!upload) return drop.replaceChildren(invitation);
  drop.replaceChildren();
  const shown = await picture(upload.file, upload.name).catch(() => {
    if (upload === selected) unseen = upload;
    return html("p", { class: "centred quiet" }, `This browser can't show ${upload.name}.`);
  });
  show(upload, shown);
}

function show(upload, element) {
  if (upload === selected) drop.replaceChildren(element);
}

const opens = (button, input) => button.addEventListener("click", () => byId(input).click());
opens(byId("choose"), "file");
opens(byId("choose-folder"), "folder");
opens(drop, "file");
for (const input of ["file", "folder"].map(byId)) {
  input.addEventListener("change", () => {
    if (input.files.length) take(() => chosen(input.files));
    input.value = ""; // or picking the same file again would do nothing
  });
}
byId("again").addEventListener("click", () => uploads.repeat(selected));
byId("batch-stop").addEventListener("click", () => uploads.stop());
session.onLeaving(() => begin([]));
