// Graph ops that tfjs-converter lacks.
import * as tf from '@tensorflow/tfjs';

import {allowOpReplay} from '../replay/graph_model';
import {FUSED_ACTIVATIONS} from '../tape/fused';
import {convolveGroups, toChannelsFirst, toChannelsLast} from './channels';

type GraphOp = (node: tf.GraphNode) => tf.Tensor;

const MAX_QUOTED_VALUES = 8;

function assertHolds({inputs: [condition, ...details]}: tf.GraphNode): tf.Tensor {
  if (condition.dataSync().every(Boolean)) return condition.clone();
  const quoted = details.map((detail) => detail.dataSync().slice(0, MAX_QUOTED_VALUES).join(', '));
  throw new Error(`Assert: the model's assertion failed: ${quoted.join(' ')}`);
}

function checkNumerics({inputs: [x], attrs}: tf.GraphNode): tf.Tensor {
  if (tf.isFinite(x).all().dataSync()[0]) return x.clone();
  throw new Error(`CheckNumerics: the tensor holds NaN or infinity: ${attrs.message}`);
}

interface ConvAttributes {
  strides: number[];
  dilations?: number[];
  padding: 'same'|'valid'|'explicit';
  explicit_paddings?: number[];
  fused_ops?: string[];
  leakyrelu_alpha?: number;
}

/** Conv2D or _FusedConv2D on channels-last data. */
function groupedConv2d({inputs: [x, filter, bias, slopes], attrs}: tf.GraphNode): tf.Tensor {
  const {strides, dilations = [1, 1, 1, 1], padding, explicit_paddings: margins = [], fused_ops: fused = [],
         leakyrelu_alpha: slope} = attrs as unknown as ConvAttributes;
  const pad = padding === 'explicit' ? [0, 2, 4, 6].map((i) => margins.slice(i, i + 2)) : padding;
  const product = convolveGroups(x as tf.Tensor4D, filter as tf.Tensor4D, (group, share) =>
    tf.conv2d(group, share, [strides[1], strides[2]], pad as never, 'NHWC', [dilations[1], dilations[2]]));

  return fused.reduce<tf.Tensor>((y, step) => {
    if (step === 'biasadd') return y.add(bias);
    const activate = FUSED_ACTIVATIONS.get(step);
    if (!activate) throw new Error(`_FusedConv2D: the fused op '${step}' is not supported`);
    return activate(y, {slope, slopes});
  }, product);
}

/** Zero wherever `guard` is, even if `value` is not finite there. */
function zeroWhereZero(guard: tf.Tensor, value: tf.Tensor): tf.Tensor {
  return tf.where(guard.equal(0), tf.zerosLike(value), value);
}

/** A Chebyshev fit of log(erfc(z) / t) + z^2 in t = 1 / (1 + z / 2), to within 1.2e-7. The highest power is first. */
const ERFC_FIT = [
  0.17087277, -0.82215223, 1.48851587, -1.13520398, 0.27886807, -0.18628806, 0.09678418, 0.37409196, 1.00002368,
  -1.26551223,
];

/** 1 - erf(x) would round to zero from x = 4 on. */
function erfc(x: tf.Tensor): tf.Tensor {
  const isNegative = x.less(0);
  const z = tf.where(isNegative, x.neg(), x);
  const t = z.mul(0.5).add(1).reciprocal();
  const fit = ERFC_FIT.reduce<tf.Tensor>((sum, coefficient) => sum.mul(t).add(coefficient), tf.scalar(0));
  const tail = fit.sub(z.square()).exp().mul(t);
  return tf.where(isNegative, tf.sub(2, tail), tail);
}

const OPS: Record<string, GraphOp> = {
  Assert: assertHolds,
  BatchMatMulV3: ({inputs: [a, b], attrs}) => tf.matMul(a, b, Boolean(attrs.adj_x), Boolean(attrs.adj_y)),
  CheckNumerics: checkNumerics,
  Erfc: ({inputs: [x]}) => erfc(x),
  Inv: ({inputs: [x]}) => tf.reciprocal(x),
  L2Loss: ({inputs: [x]}) => x.square().sum().mul(0.5),
  MulNoNan: ({inputs: [x, y]}) => zeroWhereZero(y, x.mul(y)),
  PreventGradient: ({inputs: [x]}) => x.clone(),
  Rint: ({inputs: [x]}) => tf.round(x),
  Softsign: ({inputs: [x]}) => x.div(x.abs().add(1)),
  Xdivy: ({inputs: [x, y]}) => zeroWhereZero(x, x.div(y)),
  Xlogy: ({inputs: [x, y]}) => zeroWhereZero(x, x.mul(y.log())),

  // These are not TensorFlow's. graph_model.ts writes them into graphs.
  PentadChannelsFirst: ({inputs: [x]}) => toChannelsFirst(x),
  PentadChannelsLast: ({inputs: [x]}) => toChannelsLast(x),
  PentadGroupedConv2D: groupedConv2d,
};

export function registerGraphOps(): void {
  for (const [name, op] of Object.entries(OPS)) {
    tf.registerOp(name, (node) => tf.tidy(() => op(node)));
    allowOpReplay(name);
  }
}
