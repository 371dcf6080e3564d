// A graph's loop may never end, and TF.js keeps something of each iteration until it does.
import {HeapWatch} from '../heap';
import {replaceMethod} from '../replace';
import {Executor} from './types';

/** Of loop iterations and function calls together, as in the C++ library. */
const MAX_ITERATIONS = 1_000_000;
const STEPS_BETWEEN_HEAP_CHECKS = 1024;

const progress = new WeakMap<object, {steps: number, iterations: number, heap: HeapWatch}>();

function countStep(run: object, isIteration: boolean): void {
  let counts = progress.get(run);
  if (!counts) progress.set(run, counts = {steps: 0, iterations: 0, heap: new HeapWatch()});
  if (isIteration && ++counts.iterations > MAX_ITERATIONS) {
    throw new RangeError(`executeAsync: the graph is past the limit of ${MAX_ITERATIONS} loop iterations and calls`);
  }
  if (++counts.steps % STEPS_BETWEEN_HEAP_CHECKS === 0) counts.heap.check('executeAsync');
}

export function endEndlessRuns(prototype: Executor): void {
  replaceMethod(prototype, 'checkTensorForDisposal', 'endless', (freeUnused) =>
    function(this: Executor, key, node, results, context, ...rest) {
      freeUnused.call(this, key, node, results, context, ...rest);
      countStep(context.tensorArrayMap, node.op === 'LoopCond');
    });
  replaceMethod(prototype, 'executeFunctionAsync', 'endless', (call) =>
    async function(this: Executor, inputs, tensorArrayMap, ...rest) {
      countStep(tensorArrayMap, true);
      return call.call(this, inputs, tensorArrayMap, ...rest);
    });
}
