// TF.js's fused ops keep their gradients in closures that know nothing of dilation, channels-first data or
// broadcasting. Under a tape they are taken apart here, which costs nothing: the planner fuses the steps again.
import * as tf from '@tensorflow/tfjs';

import {ENGINE} from '../internals';
import {replaceExport} from '../replace';

type Convolution = Parameters<typeof tf.fused.conv2d>[0];

interface Epilogue {
  bias?: tf.Tensor|tf.TensorLike;
  activation?: string;
  preluActivationWeights?: tf.Tensor;
  leakyreluAlpha?: number;
  dataFormat?: string;
}

/** `slope` is leakyrelu's, and `slopes` are prelu's. */
type Activation = (x: tf.Tensor, settings: {slope?: number, slopes?: tf.Tensor|tf.TensorLike}) => tf.Tensor;

/** What a fused op can end in, in a call or in a graph. */
export const FUSED_ACTIVATIONS = new Map<string, Activation>([
  ['linear', (x) => x],
  ['relu', (x) => tf.relu(x)],
  ['relu6', (x) => tf.relu6(x)],
  ['elu', (x) => tf.elu(x)],
  ['sigmoid', (x) => tf.sigmoid(x)],
  ['leakyrelu', (x, {slope}) => tf.leakyRelu(x, slope)],
  ['prelu', (x, {slopes}) => tf.prelu(x, slopes!)],
]);

function applyEpilogue(product: () => tf.Tensor, epilogue: Epilogue): tf.Tensor {
  const {bias, activation, preluActivationWeights, leakyreluAlpha, dataFormat} = epilogue;
  const alongChannels = (values: tf.Tensor|tf.TensorLike) =>
    (dataFormat === 'NCHW' && tf.clone(values).rank === 1 ? tf.reshape(values, [-1, 1, 1]) : values);
  return tf.tidy(() => {
    const x = bias == null ? product() : tf.add(product(), alongChannels(bias));
    const slopes = preluActivationWeights && alongChannels(preluActivationWeights);
    const activate = FUSED_ACTIVATIONS.get(activation || 'linear');
    if (!activate) throw new Error(`Unknown fused activation ${activation}.`);
    return activate(x, {slope: leakyreluAlpha, slopes});
  });
}

/** tf.fused.matMul flattens the batch axes, which loses how they broadcast. */
function broadcastsBatches(a: unknown, b: unknown): boolean {
  if (!(a instanceof tf.Tensor && b instanceof tf.Tensor) || a.rank <= 2 || b.rank <= 2) return false;
  return !tf.util.arraysEqual(a.shape.slice(0, -2), b.shape.slice(0, -2));
}

type Fused = typeof tf.fused;

const unfusingMatMul = (fused: Fused['matMul']): Fused['matMul'] => (call) => {
  const {a, b, transposeA, transposeB} = call;
  if (!ENGINE.isTapeOn() && !broadcastsBatches(a, b)) return fused(call);
  return applyEpilogue(() => tf.matMul(a, b, transposeA, transposeB), call);
};

function unfusingConvolution<Op>(fused: Op, plain: typeof tf.conv2d): Op {
  return ((call: Convolution) => {
    if (!ENGINE.isTapeOn()) return (fused as Fused['conv2d'])(call);
    const {x, filter, strides, pad, dataFormat, dilations, dimRoundingMode} = call;
    return applyEpilogue(() => plain(x, filter, strides, pad, dataFormat, dilations, dimRoundingMode), call);
  }) as Op;
}

export function unfuseWhereNeeded(): void {
  replaceExport('fused', 'tape', (fused) => ({
    matMul: unfusingMatMul(fused.matMul),
    conv2d: unfusingConvolution(fused.conv2d, tf.conv2d),
    depthwiseConv2d: unfusingConvolution(fused.depthwiseConv2d, tf.depthwiseConv2d),
  }));
}
