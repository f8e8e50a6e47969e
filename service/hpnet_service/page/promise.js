// What the served policy promises, and the alarm that says when audits contradict it.

import { byId, say } from "./dom.js";
import { bound, when } from "./format.js";
import { served } from "./served.js";

export const isBounded = ({ error_bound }) => error_bound != null && error_bound < 1;

export function showPromise() {
  const { policy, alarm } = served.model ?? {};
  byId("alarm").hidden = !alarm;
  if (!alarm) return;
  // The alarm outlasts a change of policy, so the promise that was broken may be an earlier one.
  const promise = isBounded(policy)
    ? `The promise is at most ${bound(policy.error_bound)} wrong answers, but don't rely on it.`
    : "The present policy promises nothing.";
  const found = `On ${when(alarm.since)}, spot checks showed more wrong answers than promised.`;
  say(byId("alarm-about"), `${promise} ${found}`);
}
