// The table of what the served and the previewed policy do.

import { byId, html, say } from "../../dom.js";
import { UNKNOWN, count, percent, score } from "../../format.js";
import { isPromise } from "./goals.js";
import { isDoubtful, isForecast } from "./previews.js";

/** `after` is null without a preview. `before` stands for the policy of `model`. */
export function drawComparison({ before, after }, model, workload) {
  const reviews = (rate) => count(workload.reviews(rate));
  const ranged = (show) => (policy) => {
    const { reject_rate_low: low, reject_rate_high: high } = policy.forecast ?? {};
    if (isDoubtful(policy)) return [low < 1 ? `≥ ${show(low)}` : UNKNOWN];
    const range = isForecast(policy) && show(low) !== show(high) && `${show(low)}–${show(high)}`;
    return [show(policy.expected_reject_rate), range && html("small", {}, range)];
  };
  const rows = [
    [
      "Error among accepted",
      (policy) => [percent(isDoubtful(policy) ? null : policy.expected_error)],
    ],
    ["Rejected", ranged(percent)],
    ["To review a day", ranged(reviews)],
    ["Threshold", (policy) => [isDoubtful(policy) ? UNKNOWN : thresholds(policy)]],
    model.routes.length > 1 && ["Classifier cost", (policy) => [percent(policy.expected_cost)]],
    ["Target certified", (policy) => [certification(policy === before ? model.policy : policy)]],
  ];
  const row = ([name, read]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, name),
      html("td", {}, ...read(before)),
      html("td", { class: after && "preview" }, ...(after ? read(after) : [UNKNOWN])),
    );
  byId("comparison").replaceChildren(...rows.filter(Boolean).map(row));
  byId("before-kind").textContent = isForecast(before) ? "forecast" : "";
  byId("after-kind").textContent = after && isForecast(after) ? "forecast" : "";
  say(byId("comparison-about"), after ? basis(before, after, model.policy, workload) : "");
  byId("served-legend").textContent = isForecast(before) ? "Served, as forecast" : "Served";
}

/** Under promises for a class, each answer has its own. */
function thresholds(policy) {
  const least = Math.min(policy.threshold, ...Object.values(policy.thresholds));
  return least < policy.threshold ? `${score(least)} to ${score(policy.threshold)}` : score(least);
}

function certification(policy) {
  if (!isPromise(policy.intent)) return UNKNOWN;
  if (!isForecast(policy)) return "Yes";
  return policy.certified ? "Likely" : "Unlikely";
}

function basis(before, after, served, workload) {
  if (after.known) return `These figures are known from version ${after.known.version}.`;
  if (!isForecast(after)) return "";
  const caveat = "A target's real figures are known only once it is applied.";
  if (!isForecast(before) || [before, after].some(isDoubtful)) return caveat;
  const [now, from, to] = [served, before, after].map((policy) =>
    Math.round(workload.reviews(policy.expected_reject_rate)),
  );
  const outcome = `The served one came out at ${percent(served.expected_reject_rate)} rejected`;
  if (from === to) return `${caveat} ${outcome}.`;
  const change = `${count(Math.abs(to - from))} ${to > from ? "more" : "fewer"}`;
  return `${caveat} ${outcome}, or ${count(now)} reviews a day. Expect about ${change} than that.`;
}
