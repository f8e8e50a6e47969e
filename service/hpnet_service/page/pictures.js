// Images that are fully decoded before anybody sees them.

import { call } from "./api.js";

const TINY = 128;

export async function picture(blob, description) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(blob), alt: description });
  try {
    await image.decode();
  } finally {
    URL.revokeObjectURL(image.src);
  }
  image.draggable = false;
  image.classList.add("picture");
  image.classList.toggle("tiny", Math.max(image.naturalWidth, image.naturalHeight) <= TINY);
  return image;
}

/** A stored image through the server's preview, which shows formats that browsers don't. */
export async function stored(item, description) {
  const response = await call("GET", `review/${item}/preview`);
  return picture(await response.blob(), description);
}
