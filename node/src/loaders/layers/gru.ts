// The GRU of TensorFlow 2 and Keras 3, whose reset gate applies after the recurrent product.
import * as tf from '@tensorflow/tfjs';

import {Config, extendClass, Kwargs, stockClass} from './base';

type StockCell = ReturnType<typeof tf.layers.gruCell>;

class ResetAfterCell extends stockClass<StockCell>('GRUCell') {
  constructor(config: Config) {
    super({...config, resetAfter: false});
  }

  /** The bias has a row for the input and another for the state. */
  protected override addWeight(...[name, shape, ...rest]: Parameters<StockCell['addWeight']>): tf.LayerVariable {
    return super.addWeight(name, name === 'bias' ? [2, ...shape] : shape, ...rest);
  }

  override call(inputs: tf.Tensor|tf.Tensor[], {training}: Kwargs): tf.Tensor[] {
    return tf.tidy(() => {
      const [x, state] = inputs as tf.Tensor[];
      // GRU clears the masks before each sequence, so every step of one drops the same features.
      if (training && this.dropout > 0) this.dropoutMask ??= tf.keep(tf.dropout(tf.onesLike(x), this.dropout));
      if (training && this.recurrentDropout > 0) {
        this.recurrentDropoutMask ??= tf.keep(tf.dropout(tf.onesLike(state), this.recurrentDropout));
      }
      const biases = this.useBias ? tf.unstack(this.bias.read()) : [];
      const gates = (input: tf.Tensor, mask: unknown, kernel: tf.LayerVariable, bias?: tf.Tensor): tf.Tensor[] => {
        const product = tf.matMul(training && mask ? input.mul(mask as tf.Tensor) : input, kernel.read());
        return tf.split(bias ? product.add(bias) : product, 3, -1);
      };
      const [xUpdate, xReset, xNew] = gates(x, this.dropoutMask, this.kernel, biases[0]);
      const [hUpdate, hReset, hNew] = gates(state, this.recurrentDropoutMask, this.recurrentKernel, biases[1]);

      const update = this.recurrentActivation.apply(xUpdate.add(hUpdate));
      const reset = this.recurrentActivation.apply(xReset.add(hReset));
      const candidate = this.activation.apply(xNew.add(reset.mul(hNew)));
      const next = update.mul(state).add(tf.sub(1, update).mul(candidate));
      return [next, next];
    });
  }

  override getConfig(): Config {
    return {...super.getConfig(), resetAfter: true};
  }
}

class ResetAfterGru extends stockClass<tf.RNN>('GRU') {
  constructor(config: Config) {
    super({...config, resetAfter: false});
    Object.assign(this, {cell: new ResetAfterCell(config)});
  }
}

export function registerGru(): void {
  extendClass('GRUCell', (config) => config.resetAfter, ResetAfterCell);
  extendClass('GRU', (config) => config.resetAfter, ResetAfterGru);
}
