// What an intent would do, beside a figure of the same kind for the policy that is served.

import { api } from "../../server/api.js";
import { isPromise, replacing, sameIntent } from "./goals.js";

const dryRun = (intent) => api.put("admin/threshold", intent, { query: { dry_run: true } });

export const isForecast = (policy) => Boolean(policy.forecast);

/** Most rehearsals certified nothing, so the forecast has no typical figures. */
export const isDoubtful = (policy) => isForecast(policy) && !policy.certified;

/**
 * `{before, after}`. A target's threshold is known only once it has been applied, and can land far
 * from its forecast. So a forecast is compared with the served target's forecast, not its outcome.
 * `entries` are those of the history.
 */
export async function preview(intent, { id, precision, policy: served }, entries) {
  if (!isPromise(intent)) return { before: served, after: await dryRun(intent) };
  const known = entries.find(
    (entry) => entry.model === id && entry.resolved[precision] && sameIntent(entry.intent, intent),
  );
  if (known) return { before: served, after: { ...known.resolved[precision], known } };
  const [before, after] = await Promise.all([
    isPromise(served.intent) ? dryRun(served.intent) : served,
    dryRun(replacing(served.intent, intent)),
  ]);
  return { before, after };
}
