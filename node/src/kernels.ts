// Registers the addon's kernel table with TF.js.
import {KernelFunc, NamedAttrMap, registerKernel, TensorInfo, util} from '@tensorflow/tfjs';

import {addonAs} from './addon';
import {BACKEND_NAME, PentadBackend} from './backend';
import {checkRoomForTensors} from './heap';
import {callKernel} from './kernel_call';
import {checkedSize, checkRank} from './limits';
import {RunKernel, SPEC_DEMANDS} from './spec_demands';

const addon = addonAs<{listKernels(): Array<{name: string, returnsList: boolean}>}>();

const NO_ATTRIBUTES: NamedAttrMap = {};

/** Another tensor over the same storage. */
function share(backend: PentadBackend, {dataId, dtype}: TensorInfo, shape: number[]): TensorInfo {
  backend.storageOf(dataId).refCount++;
  return {dataId, shape, dtype};
}

function reshape(backend: PentadBackend, x: TensorInfo, wanted: number[]): TensorInfo {
  checkRank('reshape', wanted);
  if (!wanted.every(Number.isInteger)) throw new Error('reshape: the shape must hold whole numbers');
  const size = util.sizeFromShape(x.shape);
  const shape = util.inferFromImplicitShape(wanted, size);
  if (checkedSize('reshape', shape) !== size) {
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
      const outputs = callKernel(name, index, backend, inputs, attrs);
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

  const [split, unstack] = [kernels.get('SplitV')!, kernels.get('Unpack')!];
  kernels.set('SplitV', (backend, inputs, attrs) => {
    if (typeof attrs.numOrSizeSplits === 'number') checkRoomForTensors('split', attrs.numOrSizeSplits);
    return split(backend, inputs, attrs);
  });
  kernels.set('Unpack', (backend, inputs, attrs) => {
    const {axis = 0} = attrs;
    if (typeof axis === 'number') checkRoomForTensors('unstack', inputs.value?.shape?.at(axis) ?? 0);
    return unstack(backend, inputs, attrs);
  });

  for (const [kernelName, plain] of kernels) {
    const run = kernelName in SPEC_DEMANDS ? meeting(SPEC_DEMANDS[kernelName], kernelName, kernels) : plain;
    const kernelFunc: KernelFunc = ({backend, inputs, attrs = NO_ATTRIBUTES}) =>
      run(backend as PentadBackend, inputs as Record<string, TensorInfo>, attrs);
    registerKernel({kernelName, backendName: BACKEND_NAME, kernelFunc});
  }
}
