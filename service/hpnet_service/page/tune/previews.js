// What an intent would do, beside a figure of the same kind for the policy that is served.

import { api } from "../api.js";
import { sameIntent } from "./goals.js";

const dryRun = (intent) => api.put("admin/threshold", intent, { query: { dry_run: true } });

export const isForecast = (policy) =>
  policy.dry_run && policy.intent.target_error != null && !policy.known;

/**
 * `{before, after}`. A target's threshold is known only once it has been applied, and can land far
 * from its forecast. So a forecast is compared with the served target's forecast, not its outcome.
 * `earlier` are the entries of the history under the same model.
 */
export async function preview(intent, served, earlier) {
  if (intent.target_error == null) return { before: served, after: await dryRun(intent) };
  const known = earlier.find((entry) => sameIntent(entry.intent, intent));
  if (known) {
    const figures = await dryRun({ threshold: known.threshold, budget: intent.budget });
    return { before: served, after: { ...figures, intent, certified: true, known } };
  }
  const targeted = served.intent.target_error != null;
  const [before, after] = await Promise.all([
    targeted ? dryRun(served.intent) : served,
    dryRun(intent),
  ]);
  return { before, after };
}
