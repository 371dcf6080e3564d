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
  if (size > LARGEST_BATCHED_RELEASE || count === released.length - 1) addon.deliverReleases();
}

class Message {
  words = new Float64Array(4096);
  length = 0;

  constructor() {
    addon.attach(this.words, released, scratch);
  }

  start(): this {
    this.length = 0;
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
    const words = new Float64Array(2 * this.words.length);
    words.set(this.words);
    this.words = words;
    addon.attach(words, released, scratch);
  }
}

/** What the next call of the addon will read. */
export const message = new Message();

/** What an addon function returns when it hands over tensors: nothing if they fitted in the message. */
export type Reply = Float64Array|undefined;
