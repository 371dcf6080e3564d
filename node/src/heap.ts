// Node ends the process when its heap is full, and a tensor can be far larger than the heap. So a call that makes
// a JavaScript value of each element or slice is refused if the result cannot fit.
import {Tensor} from '@tensorflow/tfjs';

import {replaceMethod} from './replace';

/** Every heap has room for this, which spares small reads the question. */
const SURELY_FITS_BYTES = 2 ** 22;
/** V8 aborts when a list grows past about 113 million elements. */
const MAX_LIST_LENGTH = 100_000_000;

/** The limit counts the young generation too, which is a third of a small heap. */
const MOST_OF_THE_ROOM = 0.5;

// What V8 needs for each object, at the least.
const BYTES_PER_TENSOR = 400;
const BYTES_PER_UINT8_ARRAY = 200;
const BYTES_PER_LIST = 176;
const BYTES_PER_NUMBER = 8;

// eslint-disable-next-line @typescript-eslint/no-require-imports -- node:v8 takes milliseconds to load
const v8 = () => require('node:v8') as typeof import('node:v8');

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

function checkRoom(op: string, bytes: number): void {
  if (bytes <= SURELY_FITS_BYTES) return;
  const limit = v8().getHeapStatistics().heap_size_limit;
  if (bytes <= limit) return;
  throw new RangeError(`${op}: out of memory: the result needs ${bytes} bytes, but Node's heap holds ${limit}`);
}

export function checkRoomForTensors(op: string, count: number): void {
  checkRoom(op, count * BYTES_PER_TENSOR);
}

export function checkRoomForStrings(count: number): void {
  checkRoom('data', count * BYTES_PER_UINT8_ARRAY);
}

function checkRoomForLists({shape, size}: Tensor): void {
  if (size === 0) return;
  if (shape.some((length) => length > MAX_LIST_LENGTH)) {
    throw new RangeError(`array: shape [${shape}] is past the limit of ${MAX_LIST_LENGTH} elements in a list`);
  }
  const rows = size / (shape.at(-1) ?? 1);
  checkRoom('array', Math.max(size * BYTES_PER_NUMBER, rows * BYTES_PER_LIST));
}

export function guardNestedReads(): void {
  replaceMethod(Tensor.prototype, 'arraySync', 'heap', (arraySync) => function(this: Tensor) {
    checkRoomForLists(this);
    return arraySync.call(this);
  });
  replaceMethod(Tensor.prototype, 'array', 'heap', (array) => async function(this: Tensor) {
    checkRoomForLists(this);
    return array.call(this);
  });
}
