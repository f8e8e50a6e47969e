// Numbers and times as people read them.

const digits = (most) => new Intl.NumberFormat("en", { maximumSignificantDigits: most });
const [three, whole] = [digits(3), new Intl.NumberFormat("en", { maximumFractionDigits: 0 })];
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const UNKNOWN = "–";

export function percent(rate) {
  if (rate == null) return UNKNOWN;
  return rate > 0 && rate < 1e-5 ? "<0.001%" : `${three.format(100 * rate)}%`;
}

/** A model's belief in a class, where more digits would be noise. */
export const belief = (rate) => (rate < 0.005 ? "<1%" : `${Math.round(100 * rate)}%`);

export const score = (value) => (value > 0 && value < 1e-4 ? value.toExponential(1) : three.format(value));

/** Two scores with enough digits to tell them apart, since the decision rests on their order. */
export function apart(a, b) {
  let most = 3;
  while (a !== b && most < 17 && digits(most).format(a) === digits(most).format(b)) most += 1;
  return [a, b].map(most === 3 ? score : digits(most).format);
}

export const count = (number) => (number == null ? UNKNOWN : whole.format(number));

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const when = (time) => dated.format(new Date(time));

export function duration(seconds) {
  const [size, unit] =
    [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size) ?? [];
  return unit ? plural(Math.floor(seconds / size), unit) : "under a minute";
}

export const REASONS = {
  hard: "The HP-Net judged it too hard, so no classifier ran.",
  unfamiliar: "It is unlike the images that the model was trained on.",
  uncertain: "A classifier ran, and its answer was too doubtful.",
  always_review: "It looks like a class that only people may give.",
};
