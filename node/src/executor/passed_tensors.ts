// EnsureShape, Print, PlaceholderWithDefault and custom ops can give back the very tensor that they got. TF.js's
// executors may then free it with its source while it is still needed, so such a node gets a tensor of its own.
import {clone, Tensor} from '@tensorflow/tfjs';

import {replaceMethod} from '../replace';
import {Context, Executor, LinkedNode, Results} from './types';

function copyPassedTensors(key: string, node: LinkedNode, results: Results, {currentContextIds}: Context): void {
  // Control flow makes its own copies.
  if (node.category === 'control') return;
  const isPassed = (tensor: Tensor) => node.inputs.some(({name}) =>
    currentContextIds.some((id) => results[id ? `${name}-${id}` : name]?.includes(tensor)));
  // A kept tensor is not freed early, and may be a handle, which must stay the same object.
  results[key] = results[key].map((tensor) => (tensor && !tensor.kept && isPassed(tensor) ? clone(tensor) : tensor));
}

export function protectPassedTensors(prototype: Executor): void {
  replaceMethod(prototype, 'checkTensorForDisposalWithNodeLiveUntilInfo', 'passed', (freeUnused) =>
    function(this: Executor, node, results, context, ...rest) {
      copyPassedTensors(node.name, node, results, context);
      freeUnused.call(this, node, results, context, ...rest);
    });
  replaceMethod(prototype, 'checkTensorForDisposal', 'passed', (freeUnused) =>
    function(this: Executor, key, node, results, context, ...rest) {
      copyPassedTensors(key, node, results, context);
      freeUnused.call(this, key, node, results, context, ...rest);
    });
}
