// TF.js draws a truncated normal until it falls within bounds, which is for ever if no number does.
import * as tf from '@tensorflow/tfjs';

import {replaceExport} from './replace';

const isFiniteOrAbsent = (value: unknown) => value == null || Number.isFinite(value);

export function refuseEndlessDraws(): void {
  replaceExport('truncatedNormal', 'bounds', (draw) => (shape, mean, stdDev, ...rest) => {
    if (!isFiniteOrAbsent(mean)) throw new Error('truncatedNormal: mean must be a finite number');
    if (!isFiniteOrAbsent(stdDev) || stdDev! < 0) {
      throw new Error('truncatedNormal: stdDev must be a finite number, and not negative');
    }
    return draw(shape, mean, stdDev, ...rest);
  });
  // The graph executor has a copy of that function.
  tf.registerOp('TruncatedNormal', ({inputs: [shape], attrs}) => {
    const {means, stddev, dtype, seed} = attrs as {means?: number, stddev?: number, dtype?: 'float32', seed?: number};
    return tf.truncatedNormal(Array.from(shape.dataSync()), means, stddev, dtype, seed);
  });
}
