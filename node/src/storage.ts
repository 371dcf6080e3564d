// The values behind TF.js's tensors, and how they are copied in and out.
import type {DataType, TensorInfo, TypedArray} from '@tensorflow/tfjs';

import {addonAs} from './addon';
import {checkRoomForStrings} from './heap';
import {DTYPES, Handle, message, NO_HANDLE, release, Reply, scratch} from './message';
import {allocateResult} from './result_memory';

export type Values = TypedArray|Uint8Array[];

const addon = addonAs<{
  write(values?: TypedArray): Handle;
  writeStrings(values: Uint8Array[]): Handle;
  read(values?: TypedArray): void;
  readStrings(): Uint8Array[];
  makeWatcher(listener: (watched: Handle) => void): (handle: Handle) => number;
}>();

let liveCount = 0;

/** How many storages hold a handle. */
export const storageCount = (): number => liveCount;

/** By handle. A deep copy of a tensor has its handle too, and must not read or free what takes that over. */
const owners: Array<Storage|undefined> = [undefined];

/** Whether a `dataId` has values in the engine. */
export const isLive = (storage: Storage): boolean => owners[storage.handle] === storage;

/** One native tensor, shared by any number of TF.js tensors of any shape. It serves as their `dataId`. */
export class Storage {
  declare handle: Handle;
  declare dtype: DataType;
  declare size: number;
  declare refCount: number;
  /** Whether a variable has taken this value and no kernel has consumed it since. */
  declare isNewlyAssigned: boolean;
  /** Whether some recording has held it as a constant. */
  declare isConstant: boolean;
  /** The places that a list of strings left unset. TF.js reads them back as unset. */
  declare gaps?: number[];
  /** What TF.js's engine knows of it; see overhead.ts. */
  declare engineInfo: unknown;

  // Fields are assigned here rather than declared with the class, which V8 does more slowly.
  constructor(handle: Handle, dtype: DataType, size: number) {
    this.handle = handle;
    this.dtype = dtype;
    this.size = size;
    this.refCount = 1;
    this.isNewlyAssigned = false;
    this.isConstant = false;
    this.engineInfo = undefined;
    owners[handle] = this;
    liveCount++;
  }
}

/** Makes a `dataId` from another backend the storage of `values`. */
export function adopt(dataId: object, values: Values, shape: number[], dtype: DataType, refCount: number): void {
  const {handle, size, gaps} = write(values, shape, dtype);
  owners[handle] = Object.assign(dataId as Storage, {handle, dtype, size, gaps, refCount, isNewlyAssigned: false});
}

export function free(storage: Storage): void {
  release(storage.handle, storage.size);
  owners[storage.handle] = undefined;
  storage.handle = NO_HANDLE;
  liveCount--;
}

/** Takes ownership of the tensors in an addon function's reply. */
export function takeTensors(reply: Reply): TensorInfo[] {
  const words = reply ?? message.words;
  const tensors: TensorInfo[] = [];
  for (let left = words[0], at = 1; left > 0; left--) {
    const handle = words[at++] | 0;
    const dtype = DTYPES[words[at++] | 0];
    const shape = new Array<number>(words[at++] | 0);
    let size = 1;
    for (let axis = 0; axis < shape.length; axis++) size *= shape[axis] = words[at++] | 0;
    tensors.push({dataId: new Storage(handle, dtype, size), shape, dtype});
  }
  return tensors;
}

type NumericType = Exclude<DataType, 'string'>;

const SCRATCH = {
  float32: new Float32Array(scratch.buffer),
  int32: new Int32Array(scratch.buffer),
  bool: scratch,
  complex64: new Float32Array(scratch.buffer),
};
const ARRAY_TYPES = {float32: Float32Array, int32: Int32Array, bool: Uint8Array, complex64: Float32Array};

function writeNumbers(values: TypedArray, shape: readonly number[], dtype: NumericType): Handle {
  const shared = SCRATCH[dtype];
  message.start().number(DTYPES.indexOf(dtype)).list(shape);
  if (values.length > shared.length) {
    message.number(0);
    // TF.js passes on a Uint8Array of pixels as int32, for one.
    const ArrayType = ARRAY_TYPES[dtype];
    return addon.write(values instanceof ArrayType ? values : new ArrayType(values));
  }
  shared.set(values);
  message.number(values.length * shared.BYTES_PER_ELEMENT);
  return addon.write();
}

function writeStrings(values: Array<Uint8Array|string|undefined>, shape: readonly number[]): Storage {
  const bytes = Array.from(values, (value) => (ArrayBuffer.isView(value) ? value : Buffer.from(value ?? '')));
  message.start().list(shape);
  const storage = new Storage(addon.writeStrings(bytes), 'string', bytes.length);
  storage.gaps = [...bytes.keys()].filter((i) => !(i in values));
  return storage;
}

function readStrings(count: number, gaps: number[] = []): Uint8Array[] {
  checkRoomForStrings(count);
  const values = addon.readStrings();
  for (const i of gaps) Reflect.deleteProperty(values, i);
  return values;
}

/** Copies the values, since the caller may reuse its array. */
export function write(values: Values, shape: readonly number[], dtype: DataType): Storage {
  if (!Array.isArray(shape) && !ArrayBuffer.isView(shape)) throw new Error('tensor: the shape must be a list');
  if (dtype === 'string') return writeStrings(values as Uint8Array[], shape);
  if (!DTYPES.includes(dtype)) throw new Error(`tensor: '${dtype}' is not a dtype`);
  // A list's getters could use the scratch array while it is being filled.
  const numbers = ArrayBuffer.isView(values) ? values : new ARRAY_TYPES[dtype](values as never as number[]);
  const size = dtype === 'complex64' ? numbers.length / 2 : numbers.length;
  return new Storage(writeNumbers(numbers, shape, dtype), dtype, size);
}

function readHandle(handle: Handle, {dtype, size, gaps}: Storage): Values {
  message.start().number(handle);
  if (dtype === 'string') return readStrings(size, gaps);
  const shared = SCRATCH[dtype];
  const length = dtype === 'complex64' ? 2 * size : size;
  if (length <= shared.length) {
    addon.read();
    return shared.slice(0, length);
  }
  const values = new ARRAY_TYPES[dtype](allocateResult(length * shared.BYTES_PER_ELEMENT));
  addon.read(values);
  return values;
}

export function readSync(storage: Storage): Values {
  return readHandle(storage.handle, storage);
}

const waiting = new Map<Handle, () => void>();
const watch = addon.makeWatcher((watched) => waiting.get(watched)?.());

/** Computes off the event loop. The storage may be freed meanwhile. */
export async function read(storage: Storage): Promise<Values> {
  const answer = watch(storage.handle);
  const watched = Math.abs(answer);
  // Ready values are taken later too. A read changes how the next ops are fused, which must not depend on timing.
  await (answer < 0 ? undefined : new Promise<void>((resolve) => waiting.set(watched, resolve)));
  try {
    return readHandle(watched, storage);
  } finally {
    waiting.delete(watched);
    release(watched, storage.size);
  }
}
