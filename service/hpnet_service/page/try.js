// The Try view: send one image and show what becomes of it.

import { api } from "./api.js";
import { bar, byId, define, html, isTyping, say } from "./dom.js";
import { REASONS, apart, belief, count } from "./format.js";
import { picture, stored } from "./pictures.js";
import { poll } from "./polling.js";
import { served } from "./served.js";
import { session } from "./session.js";

const MAX_BYTES = 64 * 2 ** 20;
const [view, drop, notice, panel] = ["try", "drop", "try-notice", "answer"].map(byId);
const invitation = drop.firstElementChild;

/** The latest image. What arrives for an earlier one is ignored. */
let trial = null;

export function enter(signal) {
  const on = (type, handle) => addEventListener(type, handle, { signal });
  const take = (event, [file]) => {
    if (file) send(file);
    else say(notice, "That isn't a file. Save or copy the image itself, and try again.", "warn");
    event.preventDefault();
  };
  on("dragover", (event) => {
    event.preventDefault();
    view.classList.add("dragging");
  });
  for (const type of ["dragleave", "drop"]) on(type, () => view.classList.remove("dragging"));
  on("drop", (event) => take(event, event.dataTransfer.files));
  on("paste", (event) => {
    const { files } = event.clipboardData;
    if (files.length || !isTyping(event)) take(event, files);
  });
  served.watch(introduce, signal);
  poll(follow, 1500, signal);
}

function introduce() {
  const { model } = served;
  if (!model) return;
  byId("guarantee").textContent = model.alarm ? "" : model.guarantee;
  const more = model.classes.length - 12;
  const names = model.classes.slice(0, 12).join(", ");
  byId("knows").textContent =
    `This model knows ${names}${more > 0 ? ` and ${count(more)} more` : ""}.`;
}

async function send(file) {
  const mine = (trial = { answer: null, visible: true, waiting: false });
  const reference = byId("reference").value.trim();
  say(notice);
  panel.ariaBusy = true;
  const unseen = html("p", { class: "centred quiet" }, `This browser can't show ${file.name}.`);
  picture(file, file.name)
    .catch(() => {
      mine.visible = false;
      return unseen;
    })
    .then((shown) => mine === trial && drop.replaceChildren(shown));
  try {
    // The server would refuse it mid-upload, which browsers report as a network fault.
    if (file.size > MAX_BYTES) throw new Error("The file is over 64 MiB. Send a smaller copy.");
    const answer = await api.post("classify", null, {
      body: file,
      query: reference && { reference },
    });
    Object.assign(mine, { answer, waiting: answer.review === "queued" });
  } catch (error) {
    if (mine === trial) say(notice, error.message);
  }
  if (mine !== trial) return;
  show(mine.answer);
  follow();
}

function show(answer) {
  Object.assign(panel, { hidden: !answer, ariaBusy: false });
  byId("no-answer").hidden = Boolean(answer);
  if (!answer) return;
  const accepted = answer.status === "accepted";
  const [hardness, threshold] = apart(answer.hardness, answer.threshold);
  panel.dataset.tone = accepted ? "good" : "warn";
  byId("answer-status").textContent = accepted ? "Accepted" : "Rejected";
  byId("answer-label").textContent = answer.label ?? "Needs a person";
  byId("answer-reason").textContent = accepted
    ? `Answered with ${belief(answer.confidence)} confidence.`
    : REASONS[answer.reason];
  byId("answer-hardness").textContent = hardness;
  byId("answer-threshold").textContent = threshold;
  // Most hardness lies near 0, which a square root spreads out.
  for (const name of ["hardness", "threshold"]) {
    byId("gauge").style.setProperty(`--${name}`, `${100 * Math.sqrt(answer[name])}%`);
  }
  byId("guesses").hidden = !accepted;
  byId("guesses").replaceChildren(
    ...answer.top.map(({ label, confidence }) =>
      html(
        "li",
        {},
        html("span", {}, label),
        bar(confidence),
        html("span", {}, belief(confidence)),
      ),
    ),
  );
  byId("answer-review").hidden = accepted;
  showReview({ state: answer.review });
  define(byId("answer-facts"), [
    ["Reason", answer.reason],
    ["Route", answer.route],
    ["Reference", answer.reference],
    ["Policy version", answer.policy_version],
    ["Id", html("code", {}, answer.id)],
  ]);
}

function showReview({ state, label, proposed, by }) {
  const given = label ?? (proposed ? `none of these, proposing ${proposed},` : "none of these");
  const [text, tone] =
    {
      queued: ["Queued: waiting for a person to label it.", "plain"],
      not_queued: ["Not queued: the review queue is off, full, sampling or unavailable.", "warn"],
      labelled: [`Labelled ${given} by ${by}.`, "good"],
      expired: ["It reached the maximum age before anybody labelled it.", "warn"],
      deleted: ["An admin deleted it before anybody labelled it.", "warn"],
    }[state] ?? [];
  say(byId("answer-review"), text, tone);
}

/** Watch a queued image until a person has answered. A failed look is simply repeated. */
async function follow() {
  const mine = trial;
  if (!mine?.waiting) return;
  const result = await api.get(`results/${mine.answer.id}`).catch(() => null);
  if (!result || mine !== trial) return;
  mine.waiting = result.state === "queued";
  showReview(result);
  if (!mine.visible && session.may("reviewer")) {
    mine.visible = true;
    const shown = await stored(result.item, "The image that you sent").catch(() => null);
    if (shown && mine === trial) drop.replaceChildren(shown);
  }
}

byId("choose").addEventListener("click", () => byId("file").click());
drop.addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) send(target.files[0]);
  target.value = ""; // or picking the same file again would do nothing
});
byId("sign-out").addEventListener("click", () => {
  trial = null;
  drop.replaceChildren(invitation);
  show(null);
});
