// The panel that says what became of one image.

import { bar, byId, define, html, say } from "../dom.js";
import { REASONS, apart, belief } from "../format.js";

const panel = byId("answer");
let drawn = null;

/** Whether the answer was given under another policy or model than the one that is served. */
export const isOutdated = (answer, model) =>
  Boolean(model) && (answer.model !== model.id || answer.policy_version !== model.policy.version);

/** `upload` is null before the first image. `model` is the one that is served. */
export function drawAnswer(upload, model) {
  const { answer, state, fault, result } = upload ?? {};
  const outdated = answer && isOutdated(answer, model);
  byId("no-answer").hidden = Boolean(upload);
  byId("sending").hidden = !upload || state === "done";
  byId("again").hidden = !fault && !outdated;
  say(byId("answer-fault"), fault ?? "");
  const caveat = "The policy has changed since this answer, so its promise doesn't cover it.";
  say(byId("answer-outdated"), outdated ? caveat : "", "warn");
  panel.hidden = !answer;
  if (!answer) return clear();
  if (answer !== drawn) drawDecision((drawn = answer), model);
  drawReview(result ?? { state: answer.review });
}

function clear() {
  drawn = null;
  for (const part of ["label", "review", "facts"]) byId(`answer-${part}`).replaceChildren();
}

function drawDecision(answer, model) {
  const accepted = answer.status === "accepted";
  const [hardness, threshold] = apart(answer.hardness, answer.threshold);
  panel.dataset.tone = accepted ? "good" : "warn";
  panel.dataset.reason = answer.reason ?? "";
  byId("answer-status").textContent = accepted ? "Accepted" : "Rejected";
  byId("answer-label").textContent = answer.label ?? "Needs a person";
  byId("answer-reason").textContent = accepted
    ? `Answered with ${belief(answer.confidence)} confidence.`
    : REASONS[answer.reason];
  byId("answer-hardness").textContent = hardness;
  byId("answer-threshold").textContent = threshold;
  // Most hardness lies near 0, which a square root spreads out.
  for (const name of ["hardness", "threshold"]) {
    byId("gauge").style.setProperty(`--${name}`, `${100 * Math.sqrt(Math.max(answer[name], 0))}%`);
  }
  byId("guesses").hidden = !accepted;
  byId("guesses").replaceChildren(...answer.top.map(guess));
  define(byId("answer-facts"), [
    ["Answered by", classifier(answer.route, model?.routes ?? [])],
    ["Your reference", answer.reference],
    ["Policy version", answer.policy_version],
    ["Answer's id", html("code", {}, answer.id)],
  ]);
}

const guess = ({ label, confidence }) =>
  html("li", {}, html("span", {}, label), bar(confidence), html("span", {}, belief(confidence)));

/** Routes are listed from the cheapest. With only one, there is nothing to tell. */
function classifier(route, routes) {
  const at = routes.findIndex(({ name }) => name === route);
  if (at < 0 || routes.length < 2) return null;
  if (at === routes.length - 1) return "The most thorough classifier";
  return at === 0 ? "The quickest classifier" : "A classifier of middling speed";
}

function drawReview({ state, label, proposed, by }) {
  const given = label ?? (proposed ? `none of these, proposing ${proposed},` : "none of these");
  const [text, tone] =
    {
      queued: ["Queued: waiting for a person to label it.", "plain"],
      not_queued: ["No person will see it: review is off, full, or takes only a sample.", "warn"],
      labelled: [`Labelled ${given} by ${by}.`, "good"],
      answered: [`The first certified model has since answered ${given}.`, "good"],
      expired: ["It reached the maximum age before anybody labelled it.", "warn"],
      deleted: ["An admin deleted it before anybody labelled it.", "warn"],
    }[state] ?? [];
  say(byId("answer-review"), text, tone);
}
