// Values that outlast the page: for as long as the tab, or on the device.

const PREFIX = `hpnet ${location.pathname} `; // one host may serve several under prefixes

class Values {
  #storage;

  constructor(storage) {
    this.#storage = storage;
  }

  get(name) {
    return JSON.parse(this.#storage.getItem(PREFIX + name));
  }

  set(name, value) {
    this.#storage.setItem(PREFIX + name, JSON.stringify(value));
  }

  delete(name) {
    this.#storage.removeItem(PREFIX + name);
  }

  /** The values whose names begin with `start`. */
  all(start) {
    const keys = Object.keys(this.#storage).filter((key) => key.startsWith(PREFIX + start));
    return keys.map((key) => this.get(key.slice(PREFIX.length)));
  }
}

export const tab = new Values(sessionStorage);
export const device = new Values(localStorage);
