// Dropout whose random numbers a replayed training step draws afresh on each call.
import {add, dispose, div, floor, mul, RNN, Tensor, tidy} from '@tensorflow/tfjs';

import {activeBackend} from '../bridge';
import {ENGINE} from '../internals';
import {replaceExport, replaceMethod} from '../replace';
import {isStock} from './purity';

/** The numbers that `tf.randomUniform(shape)` would give, made natively. */
function uniform(shape: number[]): Tensor {
  return ENGINE.runKernel('RandomUniform', {}, {shape, seed: Math.random()}) as Tensor;
}

interface Cell {
  /** Those of a stack. */
  cells?: Cell[];
  dropoutMask?: Tensor|Tensor[]|null;
  recurrentDropoutMask?: Tensor|Tensor[]|null;
}

function freeMasks(cell: Cell): void {
  if (!isStock(cell)) return;
  cell.cells?.forEach(freeMasks);
  for (const key of ['dropoutMask', 'recurrentDropoutMask'] as const) {
    if (!cell[key]) continue;
    dispose(cell[key]);
    cell[key] = null;
  }
}

/** TF.js keeps a cell's masks until the layer's next call, or for ever in `layers.rnn`, which rules out replay. */
function freeMasksAfterEachSequence(): void {
  replaceMethod(RNN.prototype, 'call', 'replay', (call) => function(this: RNN, inputs, settings) {
    try {
      return call.call(this, inputs, settings);
    } finally {
      freeMasks(this.cell as Cell);
    }
  });
}

export function replayDropout(): void {
  freeMasksAfterEachSequence();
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
