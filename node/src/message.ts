// The numbers that JavaScript and the addon exchange through shared typed arrays, which costs far less than
// passing arguments and properties through Node-API. node/native/message.h is the other side.
import type {DataType} from '@tensorflow/tfjs';

import {addonAs} from './addon';

/** The number by which the addon knows a tensor. */
export type Handle = number;
export const NO_HANDLE: Handle = 0;

/** In the order of the C++ enum. */
export const DTYPES: readonly DataType[] = ['float32', 'int32', 'bool', 'complex64', 'string'];

const addon = addonAs<{
  attach(words: Float64Array, released: Int32Array, scratch: Uint8Array): void;
  deliverReleases(): void;
}>();

/** Where the values of small tensors cross over: V8 is slow to give native code a small array's address. */
export const scratch = new Uint8Array(4096);

/** A count, then that many handles. The addon empties it at the start of every call. */
const released = new Int32Array(1024);

/** Tensors of more elements are released at once, since the next call may be a long time coming. */
const LARGEST_BATCHED_RELEASE = 1 << 14;

export function release(handle: Handle, size: number): void {
  const count = ++released[0];
  released[count] = handle;
  if (size > LARGEST_BATCHED_RELEASE || count >= released.length - 1) addon.deliverReleases();
}

const USUAL_WORDS = 4096;
/** Enough for a million tensors of rank 14 in one call. */
export const MAX_WORDS = 2 ** 24;

class Message {
  words = new Float64Array(USUAL_WORDS);
  length = 0;
  /** Changes with each message, by which a writer can tell that a getter has begun another. */
  serial = 0;

  constructor() {
    addon.attach(this.words, released, scratch);
  }

  start(): this {
    if (this.words.length > USUAL_WORDS) this.replaceWords(new Float64Array(USUAL_WORDS));
    this.length = 0;
    this.serial = (this.serial + 1) | 0;
    return this;
  }

  number(value: number): this {
    if (this.length === this.words.length) this.grow();
    this.words[this.length++] = value;
    return this;
  }

  list(values: ArrayLike<number>): this {
    this.number(values.length);
    for (let i = 0; i < values.length; i++) this.number(values[i]);
    return this;
  }

  tensor(handle: Handle, shape: readonly number[]): this {
    return this.number(handle).list(shape);
  }

  private grow(): void {
    if (this.length >= MAX_WORDS) {
      throw new RangeError(`pentad: the shapes and attributes of one call are past the limit of ${MAX_WORDS} numbers`);
    }
    const words = new Float64Array(2 * this.words.length);
    words.set(this.words);
    this.replaceWords(words);
  }

  private replaceWords(words: Float64Array<ArrayBuffer>): void {
    addon.attach(words, released, scratch);
    this.words = words;
  }
}

/** What the next call of the addon will read. */
export const message = new Message();

/** What an addon function returns when it hands over tensors: nothing if they fitted in the message. */
export type Reply = Float64Array|undefined;
