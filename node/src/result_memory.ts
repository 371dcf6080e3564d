// Memory for the values that a read hands to JavaScript.
import {setTimeout} from 'node:timers';

/** malloc maps larger blocks one by one, outside its heap. */
const LARGEST_HEAP_BLOCK = 32 << 20;
const HOLD_MILLISECONDS = 1000;

/**
 * V8 frees dead results in batches. If the newest is among them, glibc shrinks its heap, and the next results fault
 * in every page again, which takes several times as long as filling them. So the newest is held while reads go on.
 */
const newest: {buffer?: ArrayBuffer} = {};
const letGo = setTimeout(() => (newest.buffer = undefined), HOLD_MILLISECONDS).unref();

/** Not cleared. V8 owns it and so frees it within a synchronous loop, as it would not an external buffer. */
export function allocateResult(bytes: number): ArrayBuffer {
  const buffer = Buffer.allocUnsafeSlow(bytes).buffer as ArrayBuffer;
  if (bytes <= LARGEST_HEAP_BLOCK) {
    newest.buffer = buffer;
    letGo.refresh();
  }
  return buffer;
}
