// Layouts that TF.js has no op for.
import * as tf from '@tensorflow/tfjs';

/** Convolves each group of x's channels, which are last, with its share of the filters. */
export function convolveGroups<T extends tf.Tensor>(x: T, filter: T, convolve: (x: T, filter: T) => T): T {
  const [depth] = x.shape.slice(-1);
  const [groupDepth, filters] = filter.shape.slice(-2);
  const groups = depth / groupDepth;
  if (!Number.isInteger(groups) || filters % groups !== 0) {
    throw new Error(`conv: a filter of shape [${filter.shape}] does not divide the ${depth} channels into groups`);
  }
  if (groups === 1) return convolve(x, filter);
  const shares = tf.split<T>(filter, groups, -1);
  return tf.concat(tf.split<T>(x, groups, -1).map((group, i) => convolve(group, shares[i])), -1);
}

export function toChannelsLast(x: tf.Tensor): tf.Tensor {
  const [batch, channel, ...spatial] = x.shape.keys();
  return x.transpose([batch, ...spatial, channel]);
}

export function toChannelsFirst(x: tf.Tensor): tf.Tensor {
  const [batch, ...others] = x.shape.keys();
  return x.transpose([batch, ...others.slice(-1), ...others.slice(0, -1)]);
}
