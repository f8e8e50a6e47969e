// Who is signed in. The token lasts as long as the tab, unless the person asks to keep it.

const KEY = `hpnet-token ${location.pathname}`; // one host may serve several under prefixes
const ROLES = ["application", "reviewer", "admin"];

/** Fires `ending` while the token still works, and `change` after any change. */
class Session extends EventTarget {
  token = null;
  person = null;
  lapsed = false;

  get remembered() {
    return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
  }

  may(role) {
    return ROLES.indexOf(this.person?.role) >= ROLES.indexOf(role);
  }

  remember(token, lasting) {
    this.forget();
    (lasting ? localStorage : sessionStorage).setItem(KEY, token);
  }

  forget() {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  }

  begin(token, person) {
    this.#become({ token, person, lapsed: false });
  }

  end(lapsed = false) {
    this.forget();
    this.#become({ token: null, person: null, lapsed });
  }

  /** The server no longer knows the token. */
  lapse() {
    this.end(true);
  }

  #become(state) {
    this.dispatchEvent(new Event("ending"));
    Object.assign(this, state);
    this.dispatchEvent(new Event("change"));
  }
}

export const session = new Session();
