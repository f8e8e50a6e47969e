// Who is signed in. The token lasts as long as the tab, unless the person asks to keep it.

import { device, tab } from "../storage.js";

const ROLES = ["application", "reviewer", "admin"];

/**
 * Fires `ending` while the token still works, and `change` after any change.
 *
 * A token counts only while the device has the stamp that it was stored with. Signing out removes
 * the stamp, which also reaches tabs that are asleep, or closed and later restored.
 */
class Session extends EventTarget {
  token = null;
  person = null;
  lapsed = false;
  #stamp = null;

  constructor() {
    super();
    for (const type of ["storage", "pageshow"]) {
      addEventListener(type, () => {
        if (this.person && this.#stamp !== device.get("stamp")) this.#end(false);
      });
    }
  }

  get remembered() {
    const stored = [tab, device].map((values) => values.get("token"));
    return stored.find((each) => each && each.stamp === device.get("stamp"))?.token;
  }

  may(role) {
    return ROLES.indexOf(this.person?.role) >= ROLES.indexOf(role);
  }

  remember(token, lasting) {
    const stamp = device.get("stamp") ?? Math.random();
    device.set("stamp", stamp);
    for (const values of [tab, device]) values.delete("token");
    (lasting ? device : tab).set("token", { token, stamp });
  }

  begin(token, person) {
    this.#stamp = device.get("stamp");
    this.#become({ token, person, lapsed: false });
  }

  /** In every tab. */
  signOut() {
    for (const name of ["stamp", "token"]) device.delete(name);
    this.#end(false);
  }

  /** The server no longer knows this token. Other tabs may have another. */
  lapse(token = this.token) {
    if (device.get("token")?.token === token) device.delete("token");
    this.#end(true);
  }

  /** Call `listener` when somebody who was signed in no longer is. */
  onLeaving(listener) {
    this.addEventListener("ending", () => this.person && listener());
  }

  #end(lapsed) {
    tab.delete("token");
    this.#become({ token: null, person: null, lapsed });
  }

  #become(state) {
    this.dispatchEvent(new Event("ending"));
    Object.assign(this, state);
    this.dispatchEvent(new Event("change"));
  }
}

export const session = new Session();
