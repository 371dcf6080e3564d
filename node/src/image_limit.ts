// The limit on an image's size, which belongs to `tf.pentad` and not to `tf.node`.
import {addonAs} from './addon';

const addon = addonAs<{maxImagePixels(): number; setMaxImagePixels(count: number): void}>();

/** How many pixels an image, or all the frames of an animation together, may have when decoded or encoded. */
export function maxImagePixels(): number {
  return addon.maxImagePixels();
}

/** Overrides PENTAD_MAX_IMAGE_PIXELS for the whole process, with a count from 1 to 2^28. */
export function setMaxImagePixels(count: number): void {
  if (!Number.isSafeInteger(count)) throw new Error(`setMaxImagePixels: got ${count}, but needs a whole number`);
  addon.setMaxImagePixels(count);
}
