// Registers the addon's kernel table with TF.js, and writes each call as node/native/kernels/call.h reads it.
import {KernelFunc, NamedAttrMap, registerKernel, TensorInfo, util} from '@tensorflow/tfjs';

import {addonAs} from './addon';
import {BACKEND_NAME, PentadBackend} from './backend';
import {Handle, message, Reply} from './message';
import {RunKernel, SPEC_DEMANDS} from './spec_demands';
import {Storage, takeTensors} from './storage';

const addon = addonAs<{
  listKernels(): Array<{name: string, returnsList: boolean}>;
  defineField(name: string): number;
  runKernel(): Reply;
  submit(handle: Handle): void;
}>();

type Input = TensorInfo|TensorInfo[]|undefined;
type Inputs = Record<string, Input>|TensorInfo[];

const enum Kind { Number, List, Text, Tensor, Tensors }
const END_OF_FIELDS = -1;

const fieldIndices = new Map<string, number>();

/** Returns where the field's words begin. */
function beginField(name: string, kind: Kind): number {
  let index = fieldIndices.get(name);
  if (index === undefined) fieldIndices.set(name, index = addon.defineField(name));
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

function writeFlattened(values: ArrayLike<unknown>): void {
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (Array.isArray(value)) writeFlattened(value);
    else message.number(Number(value));
  }
}

function writeUtf8(text: string): void {
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 0x7f) return writeFlattened(Buffer.from(text.slice(i)));
    message.number(code);
  }
}

function writeAttribute(name: string, value: unknown): void {
  if (value == null) return;
  let begin: number;
  if (typeof value === 'number' || typeof value === 'boolean') {
    begin = beginField(name, Kind.Number);
    message.number(Number(value));
  } else if (typeof value === 'string' || typeof (value as unknown[])[0] === 'string') {
    // A list of strings goes with commas between them.
    begin = beginField(name, Kind.Text);
    writeUtf8(String(value));
  } else {
    begin = beginField(name, Kind.List);
    writeFlattened(value as ArrayLike<unknown>);
  }
  endField(begin);
}

/** Comes before the message is begun, since fetching values from another backend writes one too. */
function prepare(backend: PentadBackend, input: Input): void {
  if (input == null) return;
  if (Array.isArray(input)) return input.forEach((each) => prepare(backend, each));
  const storage = backend.storageOf(input.dataId);
  if (storage.isNewlyAssigned && !backend.observer) {
    // Training may never read a result, so the first use of a variable's new value starts the pending work.
    storage.isNewlyAssigned = false;
    addon.submit(storage.handle);
  }
}

function runNative(index: number, backend: PentadBackend, inputs: Inputs, attrs?: NamedAttrMap): TensorInfo[] {
  if (Array.isArray(inputs)) return runNative(index, backend, {tensors: inputs}, attrs);
  for (const name in inputs) prepare(backend, inputs[name]);
  message.start().number(index);
  for (const name in inputs) writeInput(name, inputs[name]);
  for (const name in attrs) writeAttribute(name, attrs[name]);
  message.number(END_OF_FIELDS);
  return takeTensors(addon.runKernel());
}

/** Another tensor over the same storage. */
function share(backend: PentadBackend, {dataId, dtype}: TensorInfo, shape: number[]): TensorInfo {
  backend.storageOf(dataId).refCount++;
  return {dataId, shape, dtype};
}

function reshape(backend: PentadBackend, x: TensorInfo, wanted: number[]): TensorInfo {
  const size = util.sizeFromShape(x.shape);
  const shape = util.inferFromImplicitShape(wanted, size);
  if (util.sizeFromShape(shape) !== size || !shape.every(Number.isInteger)) {
    throw new Error(`reshape: the ${size} elements of shape [${x.shape}] cannot take the shape [${shape}]`);
  }
  return share(backend, x, shape);
}

type Run = (backend: PentadBackend, inputs: Record<string, TensorInfo>, attrs: NamedAttrMap) => TensorInfo|TensorInfo[];

/** Gives `demand` the use of the plain kernels, and frees what it does not return. */
function meeting(demand: (typeof SPEC_DEMANDS)[string], name: string, kernels: Map<string, Run>): Run {
  return (backend, inputs, attrs) => {
    const made: TensorInfo[] = [];
    let result: TensorInfo|undefined;
    const run: RunKernel = (kernel, kernelInputs, kernelAttrs) => {
      made.push(kernels.get(kernel)!(backend, kernelInputs, kernelAttrs as NamedAttrMap) as TensorInfo);
      return made[made.length - 1];
    };
    try {
      return result = demand(run, name, inputs, attrs as never);
    } finally {
      for (const output of made) {
        if (output !== result) backend.disposeData(output.dataId);
      }
    }
  };
}

export function registerKernels(): void {
  const kernels = new Map<string, Run>();
  addon.listKernels().forEach(({name, returnsList}, index) => {
    kernels.set(name, (backend, inputs, attrs) => {
      const outputs = runNative(index, backend, inputs, attrs);
      return returnsList ? outputs : outputs[0];
    });
  });

  // A quarter of the kernels in training change no value, and so need not leave JavaScript.
  const cast = kernels.get('Cast')!;
  kernels.set('Identity', (backend, {x}) => share(backend, x, x.shape));
  kernels.set('Reshape', (backend, {x}, {shape}) => reshape(backend, x, shape as number[]));
  kernels.set('Cast', (backend, inputs, attrs) => {
    const {x} = inputs;
    return attrs.dtype === x.dtype ? share(backend, x, x.shape) : cast(backend, inputs, attrs);
  });

  for (const [kernelName, plain] of kernels) {
    const run = kernelName in SPEC_DEMANDS ? meeting(SPEC_DEMANDS[kernelName], kernelName, kernels) : plain;
    const kernelFunc: KernelFunc = ({backend, inputs, attrs}) =>
      run(backend as PentadBackend, inputs as Record<string, TensorInfo>, attrs!);
    registerKernel({kernelName, backendName: BACKEND_NAME, kernelFunc});
  }
}
