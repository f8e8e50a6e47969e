// What the served policy promises, and the alarm that says when audits contradict it.

import { byId, say } from "./dom.js";
import { bound, when } from "./format.js";
import { served } from "./server/served.js";

export const isBounded = ({ error_bound }) => error_bound != null && error_bound < 1;

/** The kinds of promise for one class, and what each limits. */
export const KINDS = {
  max_miss: (label) => `the images that truly are “${label}” are accepted as something else`,
  max_wrong: (label) => `the answers “${label}” are wrong`,
};

/** An intent's promises for one class, as `{kind, label, rate}`. */
export const classPromises = (intent) =>
  Object.keys(KINDS).flatMap((kind) =>
    Object.entries(intent[kind] ?? {}).map(([label, rate]) => ({ kind, label, rate })),
  );

export const inWords = ({ kind, label, rate }) =>
  `at most ${bound(rate)} of ${KINDS[kind]?.(label) ?? "the model's answers are wrong"}`;

export function promiseOf(policy) {
  const overall = isBounded(policy) ? [{ rate: policy.error_bound }] : [];
  const promises = [...overall, ...classPromises(policy.intent)].map(inWords);
  if (!promises.length) return "The present policy makes no promise about wrong answers.";
  return (
    `The promise: ${promises.join(", and ")}, ` +
    "with 95% confidence, on images like those that it was tested on."
  );
}

export function showAlarm() {
  const { policy, alarm } = served.model ?? {};
  byId("alarm").hidden = !alarm;
  if (!alarm) return;
  // The alarm outlasts a change of policy, so the promise that was broken may be an earlier one.
  const promise = isBounded(policy)
    ? `The promise is at most ${bound(policy.error_bound)} wrong answers.`
    : promiseOf(policy);
  const found = `Audits found more than were promised (${when(alarm.since)}).`;
  const named = alarm.broken.some(({ label }) => label);
  const broken = `It was promised that ${alarm.broken.map(inWords).join(", and that ")}.`;
  say(byId("alarm-about"), `${named ? broken : promise} ${found}`);
}
