// Samples to click, which suit only the starter model.

import { api } from "../server/api.js";
import { byId, html } from "../dom.js";

const ADDRESS = "page/gallery";
const panel = byId("gallery");

export class Gallery {
  #listing = null;
  #take;

  /** `take` is given a function that finds the files to send. */
  constructor(take) {
    this.#take = take;
  }

  /** Show or hide the samples. `model` is the one that is served. */
  async follow(model) {
    // After a failure, the next look at the server tries again.
    this.#listing ??= api.get(ADDRESS).catch(() => (this.#listing = null));
    const listing = await this.#listing;
    panel.hidden = model.id !== listing?.model;
    if (panel.hidden || panel.querySelector("button")) return;
    for (const path of listing.samples) {
      byId(`gallery-${path.split("/")[0]}`).append(this.#button(path));
    }
  }

  #button(path) {
    const [src, name] = [`${ADDRESS}/${path}`, path.split("/")[1]];
    const alt = name.replace(/\.\w+$/, "").replaceAll("-", " ");
    const click = async () => {
      await this.#take(async () => [{ file: await api.get(src), name }]);
      // On a phone, the answer is below the image and out of sight.
      if (byId("outcome").offsetTop > byId("drop").offsetTop) byId("drop").scrollIntoView();
    };
    return html("button", { type: "button", title: alt, click }, html("img", { src, alt }));
  }
}
