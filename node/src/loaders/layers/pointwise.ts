// Layers without weights that treat each element alone.
import * as tf from '@tensorflow/tfjs';

import {addClass, extendClass, layerOf, Transform} from './base';

type Op = (a: tf.Tensor|tf.TensorLike, b: tf.Tensor|tf.TensorLike) => tf.Tensor;

/** The ops that src/io/keras/calls.cc names. */
const OPS: Record<string, Op> = {
  abs: tf.abs, add: tf.add, div: tf.div, exp: tf.exp, log: tf.log, logicalAnd: tf.logicalAnd,
  logicalOr: tf.logicalOr, maximum: tf.maximum, minimum: tf.minimum, mul: tf.mul, neg: tf.neg,
  notEqual: tf.notEqual, pow: tf.pow, relu: tf.relu, relu6: tf.relu6, sigmoid: tf.sigmoid, sqrt: tf.sqrt,
  square: tf.square, sub: tf.sub, tanh: tf.tanh,
};

/** Broadcasts shapes in which null is an unknown length. */
function broadcast(shapes: tf.Shape[]): tf.Shape {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return Array.from({length: rank}, (_, axis) => {
    const lengths = shapes.map((shape) => shape.at(axis - rank)).filter((length) => length !== undefined);
    return lengths.find((length) => length !== null && length !== 1) ?? (lengths.includes(null) ? null : 1);
  });
}

/** Arithmetic written between layers. A null operand stands for the next input. */
const tensorOp: Transform<{op: string; operands: Array<tf.TensorLike|null>}> = {
  compute(inputs, {op, operands}) {
    if (!Object.hasOwn(OPS, op)) throw new Error(`TensorOp: '${op}' is not a known op`);
    let next = 0;
    const [a, b] = operands.map((constant) => constant ?? inputs[next++]);
    return OPS[op](a, b);
  },
  shape: (inputs, {operands}) =>
    broadcast([...inputs, ...operands.map((constant) => tf.tidy(() => tf.tensor(constant ?? 0).shape))]),
};

const rescaling: Transform<{scale: tf.TensorLike; offset?: tf.TensorLike}> = {
  compute: ([x], {scale, offset = 0}) => x.toFloat().mul(scale).add(offset),
};

const spatialDropout: Transform<{rate: number; dataFormat?: string}> = {
  compute([x], {rate, dataFormat}, {training}) {
    if (!training) return x;
    const channelAxis = dataFormat === 'channelsFirst' ? 1 : x.rank - 1;
    return tf.dropout(x, rate, x.shape.map((length, axis) => (axis === 0 || axis === channelAxis ? length : 1)));
  },
};

/** These change images only while a model trains. */
const AUGMENTATIONS =
    ['RandomBrightness', 'RandomContrast', 'RandomFlip', 'RandomRotation', 'RandomTranslation', 'RandomZoom'];

function augmentation(className: string): Transform<unknown> {
  return {
    compute([x], _settings, {training}) {
      if (training) throw new Error(`${className}: a model with this layer can predict, but cannot be trained`);
      return x;
    },
  };
}

export function registerPointwiseLayers(): void {
  addClass('TensorOp', layerOf(tensorOp));
  addClass('Subtract', layerOf({compute: ([a, b]) => a.sub(b), shape: broadcast}));
  addClass('SpatialDropout2D', layerOf(spatialDropout));
  addClass('SpatialDropout3D', layerOf(spatialDropout));
  for (const className of AUGMENTATIONS) addClass(className, layerOf(augmentation(className)));
  extendClass('Rescaling', ({scale, offset}) => Array.isArray(scale) || Array.isArray(offset), layerOf(rescaling));
}
