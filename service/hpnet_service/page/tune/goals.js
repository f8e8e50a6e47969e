// The three ways to state a policy, and how each is typed, slid and described.

import { percent, score } from "../format.js";

const TARGETS = [
  0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30,
];

/** `stops` are the slider's values and `scale` makes a fraction of them: both as a person types. */
export const GOALS = {
  target_error: {
    name: "Target error",
    about: "Certify that at most this share of the accepted images is wrong.",
    scale: 100,
    stops: () => TARGETS,
    from: (policy) => nearestAbove(100 * (policy.error_bound ?? 1.5 * policy.expected_error)),
  },
  reject_rate: {
    name: "Reject rate",
    about: "Send about this share of the images to people.",
    scale: 100,
    stops: () => Array.from({ length: 96 }, (_, index) => index),
    from: (policy) => Math.min(99, Math.round(1000 * policy.expected_reject_rate) / 10),
  },
  threshold: {
    name: "Threshold",
    about: "Reject every image whose hardness is greater than this.",
    scale: 1,
    // Hardness crowds near 0, so even steps would cross most of the curve at once.
    stops: (curve) => [...new Set([0, ...curve.map((point) => short(point.threshold))])],
    from: (policy) => short(policy.threshold),
  },
};

const nearestAbove = (error) => TARGETS.find((target) => target >= error) ?? TARGETS.at(-1);

/** Three digits, but never rounded up to 1, which would accept unfamiliar images too. */
const short = (value) => (value > 0.999 ? value : Number(value.toPrecision(3)));

/** Without the stray digits that scaling a float leaves. */
export const tidy = (value) => Number(value.toPrecision(15));

export const goalOf = (intent) => Object.keys(GOALS).find((goal) => intent[goal] != null);

export function describe(intent, routed) {
  const goal = goalOf(intent);
  const stated = `${GOALS[goal].name} ${(goal === "threshold" ? score : percent)(intent[goal])}`;
  return routed ? `${stated}, budget ${percent(intent.budget)}` : stated;
}

export function sameIntent(a, b) {
  const goal = goalOf(a);
  return b[goal] != null && tidy(a[goal]) === tidy(b[goal]) && tidy(a.budget) === tidy(b.budget);
}
