// Dropout whose random numbers a replayed training step draws afresh on each call.
import {add, div, floor, mul, Tensor, tidy} from '@tensorflow/tfjs';

import {activeBackend} from '../bridge';
import {ENGINE} from '../internals';
import {replaceExport} from '../replace';

/** The numbers that `tf.randomUniform(shape)` would give, made natively. */
function uniform(shape: number[]): Tensor {
  return ENGINE.runKernel('RandomUniform', {}, {shape, seed: Math.random()}) as Tensor;
}

export function replayDropout(): void {
  replaceExport('dropout', 'replay', (dropout) => (x, rate, noiseShape, seed) => {
    const backend = activeBackend();
    const isUsual = x instanceof Tensor && x.dtype === 'float32' && rate > 0 && rate < 1 && seed == null &&
        (noiseShape == null || noiseShape.length === x.rank);
    if (!backend || !isUsual) return dropout(x, rate, noiseShape, seed);

    const shape = x.shape.map((size, axis) => noiseShape?.[axis] ?? size);
    const draw = {shape, make: () => uniform(shape)};
    const keptShare = 1 - rate;
    return tidy(() => mul(x, div(floor(add(backend.observer?.draw(draw) ?? draw.make(), keptShare)), keptShare)));
  });
}
