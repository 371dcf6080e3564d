// Links what the tape saves to what it was saved from, so that a gradient can itself be differentiated.
// The tape knows tensors by their `id`.
import {dispose, keep, Tensor, tidy} from '@tensorflow/tfjs';

import {PentadBackend} from '../backend';
import {ENGINE, isInstrumented, KernelInvocation} from '../internals';
import {replaceMethod} from '../replace';

function untaped(work: () => Tensor): Tensor {
  ENGINE.state.kernelDepth++;
  try {
    return work();
  } finally {
    ENGINE.state.kernelDepth--;
  }
}

/** Another tensor with the same values, of which the tape hears nothing. */
function untapedCopy(x: Tensor): Tensor {
  const backend = ENGINE.backendInstance;
  if (backend instanceof PentadBackend && !isInstrumented()) {
    const storage = backend.storageOf(x.dataId);
    const copy = ENGINE.makeTensorFromTensorInfo({dataId: storage, shape: x.shape, dtype: x.dtype}, backend);
    storage.refCount++;
    return copy;
  }
  return untaped(() => ENGINE.runKernel('Identity', {x}) as Tensor);
}

function setId(tensor: Tensor, id: number): Tensor {
  (tensor as {id: number}).id = id;
  return tensor;
}

/** Copies that outlive the tensors, and that the tape takes for them. An optional input may be absent. */
function saveAll(tensors: Tensor[]): Tensor[] {
  const copies = tensors.map((x) => x && setId(untapedCopy(x), x.id));
  // Until all are made they belong to the scope, which frees them if one fails.
  for (const copy of copies) if (copy) keep(copy);
  return copies;
}

/**
 * Calls a function made by `tf.customGrad` under a tape. Its result gets an id of its own even if it is an input.
 * Under nested tapes its inside is recorded too, or the values that it saves would be constants to a second
 * derivative.
 */
function recordCustom({inputs, forwardFunc, backwardsFunc}: KernelInvocation): Tensor {
  const {state} = ENGINE;
  const name = state.activeScope?.name ?? '';
  const firstInnerId = ENGINE.nextTensorId();
  let saved: Tensor[] = [];
  const save = (tensors: Tensor[]) => saved = saveAll(tensors);
  const forward = () => forwardFunc!(ENGINE.backend, save);
  const run = () => {
    const value = state.gradientDepth > 1 ? forward() : untaped(forward);
    const result = untapedCopy(value);
    for (const tensor of saved) {
      if (tensor?.id === value.id && value.id > firstInnerId) setId(tensor, result.id);
    }
    return result;
  };
  try {
    const output = tidy(run);
    ENGINE.addTapeNode(name, inputs, [output], backwardsFunc, saved, {});
    return output;
  } catch (error) {
    dispose(saved);
    throw error;
  }
}

export function recordForHigherOrders(): void {
  replaceMethod(ENGINE, 'saveTensorsForBackwardMode', 'tape', () => saveAll);
  replaceMethod(ENGINE, 'runKernelFunc', 'tape', (runKernelFunc) => (invocation) => {
    const isCustom = invocation.forwardFunc !== undefined && ENGINE.isTapeOn();
    return isCustom ? recordCustom(invocation) : runKernelFunc.call(ENGINE, invocation);
  });
}
