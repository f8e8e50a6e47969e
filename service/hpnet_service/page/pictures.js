// Images that are fully decoded before anybody sees them.

import { api } from "./server/api.js";

const TINY = 128;
/** The longest side of the preview that is shown first. */
export const PREVIEW_SIZE = 1600;

export const longestSide = (image) => Math.max(image.naturalWidth, image.naturalHeight);

export async function picture(blob, description) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(blob), alt: description });
  try {
    await image.decode();
  } catch {
    throw new Error("This browser can't show the image.");
  } finally {
    URL.revokeObjectURL(image.src);
  }
  image.draggable = false;
  image.classList.add("picture");
  image.classList.toggle("tiny", longestSide(image) <= TINY);
  return image;
}

/** A stored image through the server's preview, which shows formats that browsers don't. */
export async function stored(item, description, size = PREVIEW_SIZE) {
  const timeout = size > PREVIEW_SIZE ? 90_000 : 20_000;
  return picture(await api.get(`review/${item}/preview`, { size }, { timeout }), description);
}
