// Writes a kernel's inputs and attributes as node/native/kernels/call.h reads them, and runs it.
import type {NamedAttrMap, TensorInfo} from '@tensorflow/tfjs';

import {addonAs} from './addon';
import type {PentadBackend} from './backend';
import {Handle, MAX_WORDS, message, Reply} from './message';
import {Storage, takeTensors} from './storage';

const addon = addonAs<{
  defineField(name: string, index: number): void;
  runKernel(): Reply;
  submit(handle: Handle): void;
}>();

type Input = TensorInfo|TensorInfo[]|undefined;
type Inputs = Record<string, Input>|TensorInfo[];

/** A kernel refuses a field of the kind Other only if it reads it. */
const enum Kind { Number, List, Text, Tensor, Tensors, Other }
const END_OF_FIELDS = -1;

/** TF.js's kernels have about 200 between them, but a caller can pass any. */
const MAX_FIELD_NAMES = 1024;
const fieldIndices = new Map<string, number>();

/** Returns where the field's words begin. */
function beginField(name: string, kind: Kind): number {
  let index = fieldIndices.get(name);
  if (index === undefined) {
    addon.defineField(name, index = fieldIndices.size);
    fieldIndices.set(name, index);
  }
  return message.number(index).number(kind).number(0).length;
}

function endField(begin: number): void {
  message.words[begin - 1] = message.length - begin;
}

function writeTensor({dataId, shape}: TensorInfo): void {
  message.tensor((dataId as Storage).handle, shape);
}

function writeInput(name: string, input: Input): void {
  if (input == null) return;
  const begin = beginField(name, Array.isArray(input) ? Kind.Tensors : Kind.Tensor);
  if (Array.isArray(input)) {
    message.number(input.length);
    input.forEach(writeTensor);
  } else {
    writeTensor(input);
  }
  endField(begin);
}

const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || ArrayBuffer.isView(value);

/** False unless `values` is a list of numbers or, where it may be nested, of such lists. */
function writeNumbers(values: unknown, mayBeNested: boolean): boolean {
  if (!isList(values) || !(values.length <= MAX_WORDS)) return false;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    // An object is never converted, since a tensor would be printed and then read as NaN.
    if (typeof value !== 'object' || value === null) message.number(Number(value));
    else if (!mayBeNested || !writeNumbers(value, false)) return false;
  }
  return true;
}

function writeUtf8(text: string): void {
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 0x7f) return Buffer.from(text.slice(i)).forEach((byte) => message.number(byte));
    message.number(code);
  }
}

function writeAttribute(name: string, value: unknown): void {
  if (value == null) return;
  let begin: number;
  if (typeof value === 'number' || typeof value === 'boolean') {
    begin = beginField(name, Kind.Number);
    message.number(Number(value));
  } else if (typeof value === 'string' || (Array.isArray(value) && typeof value[0] === 'string')) {
    // A list of strings goes with commas between them.
    begin = beginField(name, Kind.Text);
    writeUtf8(String(value));
  } else {
    begin = beginField(name, Kind.List);
    if (!writeNumbers(value, true)) message.words[begin - 2] = Kind.Other;
  }
  endField(begin);
}

/** Comes before the message is begun, since fetching values from another backend writes one too. */
function prepare(kernel: string, backend: PentadBackend, input: TensorInfo): void {
  if (input?.dataId == null) throw new Error(`${kernel}: each input must be a tensor or a list of tensors`);
  const storage = backend.storageOf(input.dataId);
  if (storage.isNewlyAssigned && !backend.observer) {
    // Training may never read a result, so the first use of a variable's new value starts the pending work.
    storage.isNewlyAssigned = false;
    addon.submit(storage.handle);
  }
}

/** Runs the kernel at `index` in the addon's table. */
export function callKernel(
    kernel: string, index: number, backend: PentadBackend, inputs: Inputs, attrs?: NamedAttrMap): TensorInfo[] {
  if (Array.isArray(inputs)) return callKernel(kernel, index, backend, {tensors: inputs}, attrs);
  for (const name in inputs) {
    const input = inputs[name];
    if (Array.isArray(input)) for (const each of input) prepare(kernel, backend, each);
    else if (input != null) prepare(kernel, backend, input);
  }
  if (fieldIndices.size > MAX_FIELD_NAMES) fieldIndices.clear();

  const {serial} = message.start().number(index);
  for (const name in inputs) writeInput(name, inputs[name]);
  for (const name in attrs) writeAttribute(name, attrs[name]);
  message.number(END_OF_FIELDS);
  if (message.serial !== serial) throw new Error(`${kernel}: a getter used tensors while the call was being read`);
  return takeTensors(addon.runKernel());
}
