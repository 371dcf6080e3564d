import * as tf from '@tensorflow/tfjs';

import {toChannelsFirst, toChannelsLast} from '../channels';
import {addClass, axesOf, KerasLayer, layerOf, Transform} from './base';

const EPSILON = 1e-7;

interface NormalizationSettings {
  axis?: number|number[]|null;
  mean?: tf.TensorLike|null;
  variance?: tf.TensorLike|null;
  invert?: boolean;
}

/** Standardises with statistics that are given in its settings, or were measured and saved as its weights. */
class Normalization extends KerasLayer<NormalizationSettings> {
  override supportsMasking = true;
  private statisticsShape: number[] = [];
  private measured?: tf.LayerVariable[];

  override build(shape: tf.Shape): void {
    const {axis = -1, mean} = this.settings;
    const kept = axesOf(axis ?? [], shape.length).sort((a, b) => a - b);
    const lengths = kept.map((each) => shape[each] as number);
    if (lengths.some((length) => length == null)) {
      throw new Error(`${this.name}: axis [${kept}] of the input [${shape}] must have a known length`);
    }
    this.statisticsShape = shape.map((length, each) => (kept.includes(each) ? length as number : 1));
    if (mean != null) return;
    this.measured = [
      this.addWeight('mean', lengths, 'float32', tf.initializers.zeros(), undefined, false),
      this.addWeight('variance', lengths, 'float32', tf.initializers.ones(), undefined, false),
    ];
    this.addWeight('count', [], 'int32', tf.initializers.zeros(), undefined, false);
  }

  protected override compute([input]: tf.Tensor[]): tf.Tensor {
    const statistics = this.measured?.map((weight) => weight.read()) ??
        [this.settings.mean, this.settings.variance].map((given) => tf.tensor(given as tf.TensorLike));
    const lengths = this.statisticsShape.filter((length) => length !== 1);
    const [mean, variance] =
        statistics.map((each) => each.squeeze().broadcastTo(lengths).reshape(this.statisticsShape));
    const deviation = tf.maximum(variance.sqrt(), EPSILON);
    const x = input.toFloat();
    return this.settings.invert ? x.mul(deviation).add(mean) : x.sub(mean).div(deviation);
  }
}

interface GroupSettings {
  groups?: number;
  axis?: number;
  epsilon?: number;
  center?: boolean;
  scale?: boolean;
}

class GroupNormalization extends KerasLayer<GroupSettings> {
  override supportsMasking = true;
  private isChannelsFirst = false;
  private groups = 0;
  private gamma?: tf.LayerVariable;
  private beta?: tf.LayerVariable;

  override build(shape: tf.Shape): void {
    const {groups = 32, center = true, scale = true} = this.settings;
    const [axis] = axesOf(this.settings.axis ?? -1, shape.length);
    const depth = shape[axis];
    this.isChannelsFirst = axis !== shape.length - 1;
    this.groups = groups === -1 ? depth as number : groups;
    if (!depth || depth % this.groups !== 0 || (this.isChannelsFirst && axis !== 1)) {
      throw new Error(`${this.name}: cannot make ${groups} groups along axis ${axis} of [${shape}]`);
    }
    if (scale) this.gamma = this.addParameter('gamma', [depth], 'gamma', 'Ones');
    if (center) this.beta = this.addParameter('beta', [depth], 'beta', 'Zeros');
  }

  protected override compute([input]: tf.Tensor[]): tf.Tensor {
    const x = this.isChannelsFirst ? toChannelsLast(input) : input;
    const grouped = x.reshape([x.shape[0], -1, this.groups, x.shape[x.rank - 1] / this.groups]);
    const {mean, variance} = tf.moments(grouped, [1, 3], true);
    let y = grouped.sub(mean).mul(variance.add(this.settings.epsilon ?? 1e-3).rsqrt()).reshape(x.shape);
    if (this.gamma) y = y.mul(this.gamma.read());
    if (this.beta) y = y.add(this.beta.read());
    return this.isChannelsFirst ? toChannelsFirst(y) : y;
  }
}

const unitNormalization: Transform<{axis?: number|number[]}> = {
  compute: ([x], {axis = -1}) => x.mul(tf.maximum(x.square().sum(axis, true), 1e-12).rsqrt()),
};

export function registerNormalizations(): void {
  addClass('Normalization', Normalization);
  addClass('GroupNormalization', GroupNormalization);
  addClass('UnitNormalization', layerOf(unitNormalization));
}
