// Gradients of the ops for which TF.js's rules assume operands of one shape, or axes that are not negative.
import * as tf from '@tensorflow/tfjs';

import {defineRule, sumTo} from './rule';

/** For an op whose result is `a` where `picksA` holds, and `b` where `picksB` does. */
function defineChoice(kernel: string, picksA: typeof tf.less, picksB: typeof tf.less): void {
  defineRule(kernel, ['a', 'b'], (dy, {a, b}) => ({
    a: () => sumTo(tf.mul(dy, tf.cast(picksA(a, b), 'float32')), a.shape),
    b: () => sumTo(tf.mul(dy, tf.cast(picksB(a, b), 'float32')), b.shape),
  }));
}

function defineBatchNorm(): void {
  const inputs = ['x', 'mean', 'variance', 'scale', 'offset'];
  defineRule<tf.FusedBatchNormAttrs>('FusedBatchNorm', inputs, (dy, {x, mean, variance, scale, offset}, attrs) => {
    const inverseDeviation = tf.rsqrt(tf.add(variance, attrs.varianceEpsilon));
    const gain = scale ? tf.mul(scale, inverseDeviation) : inverseDeviation;
    const gainSlope = () => tf.mul(gain, tf.mul(tf.square(inverseDeviation), -0.5));
    const weighted = () => tf.mul(dy, tf.sub(x, mean));
    return {
      x: () => sumTo(tf.mul(dy, gain), x.shape),
      mean: () => tf.neg(sumTo(tf.mul(dy, gain), mean.shape)),
      variance: () => sumTo(tf.mul(weighted(), gainSlope()), variance.shape),
      scale: () => sumTo(tf.mul(weighted(), inverseDeviation), scale.shape),
      offset: () => sumTo(dy, offset.shape),
    };
  });
}

/** Each element's gradient is the product of those before it and those after it, which needs no division. */
function prodGradient(dy: tf.Tensor, x: tf.Tensor, axis: number|number[]): tf.Tensor {
  const reduced = tf.util.parseAxisParam(axis, x.shape);
  const order = [...[...x.shape.keys()].filter((each) => !reduced.includes(each)), ...reduced];
  const moved = tf.transpose(x, order);
  const rows = tf.reshape(moved, [dy.size, tf.util.sizeFromShape(reduced.map((each) => x.shape[each]))]);
  const others = tf.mul(tf.cumprod(rows, 1, true), tf.cumprod(rows, 1, true, true));
  const gradient = tf.reshape(tf.mul(others, tf.reshape(dy, [dy.size, 1])), moved.shape);
  return tf.transpose(gradient, tf.backend_util.getUndoAxesPermutation(order));
}

export function registerBroadcastRules(): void {
  defineChoice('Maximum', tf.greaterEqual, tf.less);
  defineChoice('Minimum', tf.lessEqual, tf.greater);
  defineRule('SquaredDifference', ['a', 'b'], (dy, {a, b}) => ({
    a: () => sumTo(tf.mul(dy, tf.mul(tf.sub(a, b), 2)), a.shape),
    b: () => sumTo(tf.mul(dy, tf.mul(tf.sub(b, a), 2)), b.shape),
  }));
  defineBatchNorm();
  defineRule<tf.ProdAttrs>('Prod', ['x'], (dy, {x}, {axis}) => ({x: () => prodGradient(dy, x, axis)}));
}
