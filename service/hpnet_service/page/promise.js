// What the served policy promises, and the alarm that says when audits contradict it.

import { byId, say } from "./dom.js";
import { bound, when } from "./format.js";
import { served } from "./served.js";

export const isBounded = ({ error_bound }) => error_bound != null && error_bound < 1;

export function promiseOf(policy) {
  if (!isBounded(policy)) return "The present policy makes no promise about wrong answers.";
  return (
    `The promise: at most ${bound(policy.error_bound)} of the model's answers are wrong, ` +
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
  say(byId("alarm-about"), `${promise} ${found}`);
}
