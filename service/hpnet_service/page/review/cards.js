// A card is a leased image with all that is needed to show it at once.

import { api } from "../api.js";
import { stored } from "../pictures.js";

const classLists = new Map();

async function classesOf(id) {
  if (!classLists.has(id)) classLists.set(id, (await api.get(`review/classes/${id}`)).classes);
  return classLists.get(id);
}

/** Times are on this device's clock, which may not agree with the server's `expires_at`. */
function leased(claim) {
  const [now, length] = [Date.now(), 1000 * claim.lease_seconds];
  return { claim, freshUntil: now + 0.5 * length, usableUntil: now + 0.95 * length };
}

/** `keepalive` lets the request outlive a tab that is closed. */
export const act = ({ claim }, action, fields) =>
  api.post(`review/${claim.id}/${action}`, { lease: claim.lease, ...fields }, { keepalive: true });

/** A lease that can't be given back runs out by itself. */
export const release = (card) => act(card, "release").catch(() => {});

/** The next card, or null. One whose image won't load has a `fault` in place of its `picture`. */
export async function draw() {
  const claim = await api.post("review/claim");
  if (!claim) return null;
  const card = leased(claim);
  const loading = stored(claim.id, "The image to label").then(
    (picture) => ({ picture }),
    (error) => ({ fault: error.message }),
  );
  try {
    return { ...card, classes: await classesOf(claim.class_list), ...(await loading) };
  } catch (error) {
    release(card);
    throw error;
  }
}

/** Take back a label or a skip: the same card, under a new lease. */
export const reopen = async (card) => ({ ...card, ...leased(await act(card, "undo")) });
