// Keras's activations that TF.js lacks, and the settings of ReLU that it ignores.
import * as tf from '@tensorflow/tfjs';

import {addClass, extendClass, layerOf} from './base';

/** Keras 3's. Earlier versions and TF.js have a slope of 0.2. */
const hardSigmoid = (x: tf.Tensor): tf.Tensor => tf.relu6(x.add(3)).div(6);

const ACTIVATIONS: Record<string, (x: tf.Tensor) => tf.Tensor> = {
  celu: tf.elu,
  exponential: tf.exp,
  hardSigmoidV3: hardSigmoid,
  hardSwish: (x) => x.mul(hardSigmoid(x)),
  hardTanh: (x) => tf.clipByValue(x, -1, 1),
  leakyRelu: (x) => tf.leakyRelu(x, 0.2),
  logSigmoid: tf.logSigmoid,
};

interface ReluSettings {
  maxValue?: number|null;
  negativeSlope?: number;
  threshold?: number;
}

function relu([x]: tf.Tensor[], {maxValue, negativeSlope = 0, threshold = 0}: ReluSettings): tf.Tensor {
  const above = maxValue == null ? x : tf.minimum(x, maxValue);
  return tf.where(x.greater(threshold), above, x.sub(threshold).mul(negativeSlope));
}

export function registerActivations(): void {
  for (const [name, activation] of Object.entries(ACTIVATIONS)) {
    addClass(name, class extends tf.serialization.Serializable {
      apply(x: tf.Tensor): tf.Tensor {
        return tf.tidy(() => activation(x));
      }

      override getConfig(): tf.serialization.ConfigDict {
        return {};
      }
    });
  }
  extendClass('ReLU', (config) => config.negativeSlope || config.threshold, layerOf({compute: relu}));
}
