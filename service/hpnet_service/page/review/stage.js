// The words on and under the image: why it is here, or why there is none.

import { byId, offer, say } from "../dom.js";
import { REASONS, count, duration, plural, quoted } from "../format.js";
import { served } from "../server/served.js";
import { outbox } from "./decisions/outbox.js";
import { recent } from "./decisions/recent.js";

let action = null;
let noticeTimer;

/** `{title, about, button, press}` for a stage without a picture. */
function vacancy(queue) {
  const { card, state, counts } = queue;
  if (card) {
    const retry = { button: "Retry", press: () => queue.reload() };
    return card.picture ? {} : { title: "This image didn't load", about: card.fault, ...retry };
  }
  if (state === "taken") {
    const about = "While you were away, somebody else took this image.";
    return { title: "Paused", about, button: "Resume", press: () => queue.resume() };
  }
  if (state === "unreachable" || outbox.failing) {
    return { title: "The server isn't answering", about: "Still trying. No label is forgotten." };
  }
  if (state !== "empty") return { title: "Loading…", slight: true };
  if (counts?.skipped) {
    const title = `${plural(counts.skipped, "skipped image")} left`;
    const about = "Other reviewers are offered them. You can also have another look.";
    return { title, about, button: "Show skipped images", press: () => queue.recallSkipped() };
  }
  if (counts?.waiting === 0) {
    return { title: "All caught up", about: "New images appear here as they arrive.", done: true };
  }
  const about = "What waits is open on another screen, and comes here if it isn't labelled there.";
  return { title: "Nothing for you at the moment", about: counts ? about : "" };
}

export function drawStage(queue) {
  const { title, about, button, press, done, slight } = vacancy(queue);
  const appears = button && byId("idle-action").hidden;
  action = press;
  byId("idle").hidden = !title;
  byId("idle").classList.toggle("slight", Boolean(slight));
  byId("idle-tick").style.display = done ? "" : "none";
  say(byId("idle-title"), title);
  say(byId("idle-about"), about);
  offer(byId("idle-action"), button);
  byId("review").classList.toggle("idle", !queue.card && !slight);
  if (appears) byId("idle-action").focus({ preventScroll: true });

  const { waiting, skipped } = queue.counts ?? {};
  byId("progress").textContent = [
    waiting != null && `${count(waiting)} waiting`,
    skipped && `${count(skipped)} skipped`,
    `${count(recent.labelled)} labelled by you`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function drawCaption(card) {
  const { audit, reason, reference, queued_at } = card?.claim ?? {};
  const untrained = served.model?.trained === false;
  const drawn = untrained ? REASONS.untrained : "An audit, so the model's answer is hidden.";
  const why = audit ? drawn : REASONS[reason];
  const undone = card?.corrects && `${quoted(card.corrects.name)} is undone. Choose again.`;
  byId("subject-reason").textContent = undone ?? why ?? "";
  byId("subject-facts").textContent = card
    ? `Waiting ${duration((Date.now() - new Date(queued_at)) / 1000)}`
    : "";
  byId("subject-reference").textContent = byId("subject-reference").title = reference ?? "";
}

/** A passing notice, in the caption's place. A slight one never replaces a fault. */
export function notify(message, tone = "bad") {
  const region = byId("review-notice");
  if (message && tone !== "bad" && region.textContent && region.dataset.tone === "bad") return;
  say(region, message, tone);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => say(region), tone === "bad" ? 10_000 : 1500);
}

byId("idle-action").addEventListener("click", () => action?.());
