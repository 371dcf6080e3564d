import {Tensor, tidy, Variable} from '@tensorflow/tfjs';

import {canReplay, isReplayArgument, ReplayCache, Results} from './cache';

export type Compiled<Fn> = Fn&{
  /** Frees the recordings. The function can still be called. */
  dispose(): void;
};

/**
 * Returns a function that gives the same results as `tf.tidy(() => fn(...tensors))`, and that replays a fused
 * plan in place of calling `fn` wherever it can. `fn` must depend only on its arguments, on variables and on
 * things that never change.
 */
export function compile<Arguments extends Tensor[], Result extends Results>(fn: (...tensors: Arguments) => Result):
    Compiled<(...tensors: Arguments) => Result> {
  if (typeof fn !== 'function') throw new Error(`compile: got ${typeof fn}, but needs a function`);
  const cache = new ReplayCache();
  const compiled = (...tensors: Arguments): Result => {
    // A capture would show `fn` a plain tensor in place of a variable.
    const arePlain = tensors.every((tensor) => isReplayArgument(tensor) && !(tensor instanceof Variable));
    if (!canReplay() || !arePlain) return tidy(() => fn(...tensors));
    return cache.run('', tensors, (parameters) => tidy(() => fn(...parameters as Arguments)));
  };
  return Object.assign(compiled, {dispose: () => cache.clear()});
}
