// A card is a leased image with all that is needed to show it at once.

import { api } from "../server/api.js";
import { stored } from "../pictures.js";

export const DESCRIPTION = "The image to label";
const classLists = new Map();

async function classesOf(id) {
  if (!classLists.has(id)) classLists.set(id, (await api.get(`review/classes/${id}`)).classes);
  return classLists.get(id);
}

/** The lease is stale or the image erased, so trying again is no use. */
export const isGone = (error) => [404, 409].includes(error.status);

/** `keepalive` lets the request outlive a tab that is closed. */
export const act = ({ id, lease }, action, fields) =>
  api.post(`review/${id}/${action}`, { lease, ...fields }, { keepalive: true });

export class Card {
  /** A card has `classes` and a `picture`, or else the `fault` that kept them from loading. */
  classes = null;
  picture = null;
  fault = null;
  /** The decision that this card was reopened to correct. */
  corrects = null;
  /** On this device's clock, which may not agree with the server's `expires_at`. */
  #leasedAt = Date.now();

  constructor(claim) {
    this.claim = claim;
  }

  /** The share of the lease that has passed. */
  get age() {
    return (Date.now() - this.#leasedAt) / (1000 * this.claim.lease_seconds);
  }

  async load() {
    const { id, class_list } = this.claim;
    try {
      const parts = [classesOf(class_list), stored(id, DESCRIPTION)];
      [this.classes, this.picture] = await Promise.all(parts);
      this.fault = null;
    } catch (error) {
      this.fault = error.message;
    }
    return this;
  }

  async renew() {
    const asked = Date.now();
    await act(this.claim, "renew");
    this.#leasedAt = asked;
  }
}
