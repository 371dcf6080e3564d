// Node ends the process when its heap is full, and a tensor can be far larger than the heap. So a call that makes
// a JavaScript value of each element or slice is refused if the result cannot fit.
import {Tensor, util} from '@tensorflow/tfjs';

import {replaceMethod} from './replace';

/** Every heap has room for this, which spares small reads the question. */
const SURELY_FITS_BYTES = 2 ** 22;
/** V8 aborts when a list grows past about 113 million elements. */
const MAX_LIST_LENGTH = 100_000_000;

/** The limit counts the young generation too, which is a third of a small heap. */
const MOST_OF_THE_ROOM = 0.5;

/** V8 gives up on a heap that stays fuller than this. */
const USABLE_SHARE = 0.8;
/** The least that the old generation has of a heap whose size V8 chose. */
const OLD_SHARE = 0.9;

// What V8 needs for each object.
const BYTES_PER_TENSOR = 512;
const BYTES_PER_UINT8_ARRAY = 256;
const BYTES_PER_SHORT_LIST = 176;
const BYTES_PER_ITEM = 8;

// Loaded on first use, since node:v8 takes milliseconds.
/* eslint-disable @typescript-eslint/no-require-imports */
const v8 = (): typeof import('node:v8') => require('node:v8');
const vm = (): typeof import('node:vm') => require('node:vm');
const workers = (): typeof import('node:worker_threads') => require('node:worker_threads');
/* eslint-enable @typescript-eslint/no-require-imports */

/** Stops work that grows bit by bit, while there is still room to stop. Others' garbage does not count against it. */
export class HeapWatch {
  private leastUsed = Infinity;

  check(op: string): void {
    const {used_heap_size: used, heap_size_limit: limit} = v8().getHeapStatistics();
    this.leastUsed = Math.min(this.leastUsed, used);
    if (used - this.leastUsed <= MOST_OF_THE_ROOM * (limit - this.leastUsed)) return;
    throw new RangeError(`${op}: out of memory: ${used} bytes of Node's heap of ${limit} are in use`);
  }
}

/** The limit of the old generation, where a result ends up. V8 tells only its sum with the young one's. */
function oldGenerationLimit(): number {
  const options = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const option = [...options.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1];
  const mebibytes = Number(option) || workers().resourceLimits.maxOldGenerationSizeMb;
  const whole = v8().getHeapStatistics().heap_size_limit;
  return mebibytes ? Math.min(mebibytes * 2 ** 20, whole) : OLD_SHARE * whole;
}

function freeBytes(): number {
  return Math.max(0, Math.floor(USABLE_SHARE * oldGenerationLimit()) - v8().getHeapStatistics().used_heap_size);
}

let collector: (() => void)|undefined;

function collectGarbage(): void {
  collector ??= globalThis.gc;
  if (!collector) {
    // Only a context that is made while this flag is set has the function.
    v8().setFlagsFromString('--expose-gc');
    collector = vm().runInNewContext('globalThis.gc');
    v8().setFlagsFromString('--no-expose-gc');
  }
  collector?.();
}

function checkRoom(op: string, bytes: number): void {
  if (bytes <= SURELY_FITS_BYTES || bytes <= freeBytes()) return;
  // What is in use may be garbage, but a collection is too slow to spend on a hopeless case.
  if (bytes <= oldGenerationLimit()) collectGarbage();
  const free = freeBytes();
  if (bytes <= free) return;
  throw new RangeError(`${op}: out of memory: the result needs ${bytes} bytes, but Node's heap has room for ${free}`);
}

export function checkRoomForTensors(op: string, count: number): void {
  checkRoom(op, count * BYTES_PER_TENSOR);
}

export function checkRoomForStrings(count: number): void {
  checkRoom('data', count * BYTES_PER_UINT8_ARRAY);
}

function checkRoomForLists({shape, size, dtype}: Tensor): void {
  if (size === 0) return;
  const lengths = shape.map((length, axis) => (dtype === 'complex64' && axis === shape.length - 1 ? 2 : 1) * length);
  if (lengths.some((length) => length > MAX_LIST_LENGTH)) {
    throw new RangeError(`array: shape [${shape}] is past the limit of ${MAX_LIST_LENGTH} elements in a list`);
  }
  let [lists, bytes] = [1, 0];
  for (const length of lengths) {
    // TF.js fills a list item by item. V8 copies a full one to one that is half as large again, and holds both.
    bytes += lists * (BYTES_PER_SHORT_LIST + 1.5 * length * BYTES_PER_ITEM) + length * BYTES_PER_ITEM;
    lists *= length;
  }
  checkRoom('array', bytes);
}

export function guardNestedReads(): void {
  replaceMethod(Tensor.prototype, 'arraySync', 'heap', (arraySync) => function(this: Tensor) {
    checkRoomForLists(this);
    return arraySync.call(this);
  });
  replaceMethod(Tensor.prototype, 'array', 'heap', () => async function(this: Tensor) {
    checkRoomForLists(this);
    const values = await this.data();
    // Other reads may have taken the room meanwhile.
    checkRoomForLists(this);
    return util.toNestedArray(this.shape, values, this.dtype === 'complex64') as never;
  });
}
