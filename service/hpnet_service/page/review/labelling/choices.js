// Which classes are offered for an image, in which order, and under which keys.

const DIGITS = [..."1234567890"];
const QUICK_ROWS = 9;

const plain = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_]+/g, " ")
    .trim();

const joined = (text) => plain(text).replace(/(?<=.)[ -]/g, "");

/** The class that `text` names, however it is spaced, accented or capitalised. */
export const named = (classes, text) =>
  classes.find((label) => label === text) ??
  classes.find((label) => joined(label) === joined(text));

export const beginning = (classes, key) => classes.filter((label) => plain(label).startsWith(key));

/** `{label, key, confidence, group}` for every class, suggestions first. */
export function offered(classes, suggestions, recent) {
  const known = new Set(classes);
  const rows = new Map();
  const add = (label, group, confidence) => {
    if (known.has(label) && !rows.has(label)) rows.set(label, { label, group, confidence });
  };
  for (const { label, confidence } of suggestions) add(label, "Suggested", confidence);
  // With few classes, each keeps its key from image to image, so that fingers learn them.
  const few = classes.length <= DIGITS.length;
  if (!few) for (const label of recent) if (rows.size < QUICK_ROWS) add(label, "Recent");
  const keys = keysFor(classes, few ? classes : [...rows.keys()]);
  const rest = rows.size ? "Other classes" : "Classes";
  for (const label of classes) add(label, rest);
  return [...rows.values()].map((row) => ({ ...row, key: keys.get(row.label) }));
}

/**
 * No key may be the start of another class's name, or typing that name would give a wrong label.
 * So letters search, unless every name is one character.
 */
function keysFor(classes, wanting) {
  const keys = new Map();
  const short = classes.every((label) => label.length === 1);
  for (const label of classes) {
    const key = label.toLowerCase();
    const own = (short || DIGITS.includes(key)) && beginning(classes, key).length === 1;
    if (own) keys.set(label, key);
  }
  const spare = DIGITS.filter((digit) => !beginning(classes, digit).length);
  for (const label of wanting) if (!keys.has(label)) keys.set(label, spare.shift());
  return keys;
}

/** The rows whose name has every word of `query`, the closest first. `sure` marks a clear one. */
export function matching(rows, query) {
  const [wanted, whole] = [plain(query), joined(query)];
  const words = wanted.split(" ");
  const [EXACT, SAME, INSIDE] = [0, 1, 4];
  const rank = (label) => {
    const name = plain(label);
    const tests = [
      label === query.trim(),
      joined(label) === whole,
      name.startsWith(wanted),
      words.every((word) => ` ${name}`.includes(` ${word}`)),
      words.every((word) => name.includes(word)),
    ];
    return tests.indexOf(true);
  };
  const matches = rows
    .map(({ label, confidence }) => ({ label, confidence, rank: rank(label) }))
    .filter((row) => row.rank >= EXACT)
    .sort((a, b) => a.rank - b.rank);
  const [first, second] = matches;
  // The whole of a name outranks the rest. A part is clear if it begins only one class's words.
  const rival = first?.rank <= SAME ? second?.rank === first.rank : second?.rank < INSIDE;
  if (first) first.sure = first.rank < INSIDE && !rival;
  return matches;
}
