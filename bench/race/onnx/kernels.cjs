// The ONNX form of each TF.js kernel that the raced models use.
//
// A rule takes the graph, the kernel's inputs and attributes, and its output. It returns the traced value, a list
// of them for several outputs, or nothing for a constant.
'use strict';
const {requirePeer} = require('../peers.cjs');
const {TO_PLAIN, TO_PLANAR} = require('./graph.cjs');

const tf = requirePeer('@tensorflow/tfjs');

const axesOf = (axis, {shape}) => tf.util.parseAxisParam(axis, shape);
const sameValue = (graph, x) => graph.traced.get(x.id);

/** For an op that works in either layout. `build` gets the operands, and whether they are planar. */
const inEitherLayout = (build) => (graph, inputs, attrs, y) => {
  const tensors = Object.values(inputs).filter(Boolean);
  const isPlanar = y.rank === 4 && tensors.some((tensor) => graph.isPlanar(tensor));
  const operands = tensors.map((tensor) => (isPlanar ? graph.planar(tensor) : graph.plain(tensor)));
  return {[isPlanar ? 'planar' : 'plain']: build(graph, operands, attrs, {y, isPlanar})};
};

const direct = (opType) => inEitherLayout((graph, operands) => graph.node(opType, operands));
const clip = (graph, x, low, high) => graph.node('Clip', [x, graph.number(low), graph.number(high)]);
const square = (graph, x) => graph.node('Mul', [x, x]);

function activate(graph, x, {activation, leakyreluAlpha}, getSlopes) {
  switch (activation ?? 'linear') {
    case 'linear': return x;
    case 'relu': return graph.node('Relu', [x]);
    case 'relu6': return clip(graph, x, 0, 6);
    case 'sigmoid': return graph.node('Sigmoid', [x]);
    case 'prelu': return graph.node('PRelu', [x, getSlopes()]);
    case 'leakyrelu': return graph.node('LeakyRelu', [x], {alpha: leakyreluAlpha});
    default: throw new Error(`no ONNX form for the activation ${activation}`);
  }
}

function windowOf({filterHeight, filterWidth, strideHeight, strideWidth, padInfo: {top, left, bottom, right}}) {
  const pads = [top, left, bottom, right];
  return {kernel_shape: [filterHeight, filterWidth], strides: [strideHeight, strideWidth], pads};
}

const filterOf = (graph, filter) => graph.constant(filter.transpose([3, 2, 0, 1]));

const convolution = (isDepthwise) => (graph, {x, filter, bias, preluActivationWeights}, attrs) => {
  const info = tf.backend_util.computeConv2DInfo(
      x.shape, filter.shape, attrs.strides, attrs.dilations ?? 1, attrs.pad, attrs.dimRoundingMode, isDepthwise);
  const [height, width, channels] = filter.shape;
  const operands = [graph.planar(x), filterOf(graph, isDepthwise ? filter.reshape([height, width, 1, -1]) : filter)];
  if (bias) operands.push(graph.constant(bias.flatten()));
  const product = graph.node('Conv', operands, {
    ...windowOf(info), group: isDepthwise ? channels : 1, dilations: [info.dilationHeight, info.dilationWidth],
  });
  return {planar: activate(graph, product, attrs, () => graph.planar(preluActivationWeights))};
};

function transposedConvolution(graph, {dy, filter}, {inputShape, strides, pad}) {
  const info = tf.backend_util.computeConv2DInfo(inputShape, filter.shape, strides, 1, pad);
  return {planar: graph.node('ConvTranspose', [graph.planar(dy), filterOf(graph, filter)], windowOf(info))};
}

const pool = (opType) => (graph, {x}, {filterSize, strides, pad, dimRoundingMode}) => {
  const info = tf.backend_util.computePool2DInfo(x.shape, filterSize, strides, 1, pad, dimRoundingMode);
  const isGlobal = opType === 'AveragePool' && info.filterHeight === info.inHeight &&
      info.filterWidth === info.inWidth && info.outHeight * info.outWidth === 1;
  const operands = [graph.planar(x)];
  return {planar: isGlobal ? graph.node('GlobalAveragePool', operands) : graph.node(opType, operands, windowOf(info))};
};

function batchNorm(graph, {x, scale, offset, mean, variance}, {varianceEpsilon}) {
  const parameters = [scale ?? tf.ones([mean.size]), offset ?? tf.zeros([mean.size]), mean, variance];
  const operands = [graph.planar(x), ...parameters.map((tensor) => graph.constant(tensor.flatten()))];
  return {planar: graph.node('BatchNormalization', operands, {epsilon: varianceEpsilon})};
}

const resize = (mode) => (graph, {images}, {alignCorners, halfPixelCenters}, y) => {
  const unaligned = halfPixelCenters ? 'half_pixel' : 'asymmetric';
  const operands = [graph.planar(images), '', '', graph.integers(TO_PLANAR.map((axis) => y.shape[axis]))];
  return {planar: graph.node('Resize', operands, {
    mode, nearest_mode: 'floor', coordinate_transformation_mode: alignCorners ? 'align_corners' : unaligned,
  })};
};

const pad = inEitherLayout((graph, [x], {paddings, constantValue, mode}, {isPlanar}) => {
  const pairs = isPlanar ? TO_PLANAR.map((axis) => paddings[axis]) : paddings;
  const amounts = graph.integers([...pairs.map(([before]) => before), ...pairs.map(([, after]) => after)]);
  return mode ? graph.node('Pad', [x, amounts], {mode}) : graph.node('Pad', [x, amounts, graph.number(constantValue)]);
});

function reshape(graph, inputs, _, y) {
  const [x] = Object.values(inputs);
  return tf.util.arraysEqual(x.shape, y.shape) ? sameValue(graph, x) : {plain: graph.reshape(graph.plain(x), y.shape)};
}

function transpose(graph, {x}, {perm}) {
  if (tf.util.arraysEqual(perm, TO_PLAIN)) return {planar: graph.plain(x)};
  if (tf.util.arraysEqual(perm, TO_PLANAR)) return {plain: graph.planar(x)};
  return {plain: graph.node('Transpose', [graph.plain(x)], {perm})};
}

const reduction = (opType) => (graph, {x}, {axis, reductionIndices, keepDims}) => {
  const axes = axesOf(axis ?? reductionIndices, x);
  if (opType === 'ReduceMean' && graph.isPlanar(x) && tf.util.arraysEqual(axes, [1, 2])) {
    const pooled = graph.node('GlobalAveragePool', [graph.planar(x)]);
    return keepDims ? {planar: pooled} : {plain: graph.node('Flatten', [pooled])};
  }
  const keepdims = Boolean(keepDims);
  if (opType === 'ReduceSum') return {plain: graph.node(opType, [graph.plain(x), graph.integers(axes)], {keepdims})};
  return {plain: graph.node(opType, [graph.plain(x)], {axes, keepdims})};
};

function matMul(graph, {a, b, bias, preluActivationWeights}, attrs, y) {
  if (attrs.transposeA || graph.traced.has(b.id)) throw new Error('no ONNX form for this matMul');
  const operands = [graph.reshape(graph.plain(a), a.shape.slice(-2)), graph.constant(b, b.shape.slice(-2))];
  if (bias) operands.push(graph.plain(bias));
  const product = graph.node('Gemm', operands, {transB: Boolean(attrs.transposeB)});
  return {plain: graph.reshape(activate(graph, product, attrs, () => graph.plain(preluActivationWeights)), y.shape)};
}

function sliceBy(graph, x, begin, end, steps, y) {
  const lists = [begin, end, begin.map((_, axis) => axis), steps].map((list) => graph.integers(list));
  return {plain: graph.reshape(graph.node('Slice', [graph.plain(x), ...lists]), y.shape)};
}

function slice(graph, {x}, attrs, y) {
  if (y.size === x.size) return sameValue(graph, x);
  const [begin, size] = tf.slice_util.parseSliceParams(x, attrs.begin, attrs.size);
  return sliceBy(graph, x, begin, begin.map((start, axis) => start + size[axis]), begin.map(() => 1), y);
}

function stridedSlice(graph, {x}, attrs, y) {
  const masks = [attrs.beginMask, attrs.endMask, attrs.ellipsisMask, attrs.newAxisMask, attrs.shrinkAxisMask];
  const {begin, end, strides} = tf.slice_util.sliceInfo(x.shape, attrs.begin, attrs.end, attrs.strides, ...masks);
  return sliceBy(graph, x, begin, end, strides, y);
}

function split(graph, {x}, attrs, parts) {
  const [axis] = axesOf(attrs.axis, x);
  const operands = [graph.plain(x), graph.integers(parts.map(({shape}) => shape[axis]))];
  return graph.nodeWithOutputs('Split', operands, {axis}, parts.length).map((plain) => ({plain}));
}

function gather(graph, {x, indices}, {axis, batchDims}) {
  if (batchDims) throw new Error('no ONNX form for a batched gather');
  return {plain: graph.node('Gather', [graph.plain(x), graph.plain(indices)], {axis})};
}

function topK(graph, {x}, {k}) {
  const [values, indices] = graph.nodeWithOutputs('TopK', [graph.plain(x), graph.integers([k])], {}, 2);
  return [{plain: values}, {plain: graph.cast(indices, 'int32')}];
}

const SAME_NAME = ['Abs', 'Add', 'Equal', 'Identity', 'Log', 'Neg', 'Relu', 'Sigmoid', 'Sqrt', 'Sub', 'Tanh'];

const RULES = {
  ...Object.fromEntries(SAME_NAME.map((name) => [name, direct(name)])),
  Maximum: direct('Max'),
  Minimum: direct('Min'),
  Multiply: direct('Mul'),
  Prelu: direct('PRelu'),
  RealDiv: direct('Div'),
  Select: direct('Where'),
  // ONNX Runtime fuses Add into a convolution, but not Sum.
  AddN: inEitherLayout((graph, operands) => graph.node(operands.length === 2 ? 'Add' : 'Sum', operands)),
  Cast: inEitherLayout((graph, [x], {dtype}) => graph.cast(x, dtype)),
  ClipByValue: inEitherLayout((graph, [x], attrs) => clip(graph, x, attrs.clipValueMin, attrs.clipValueMax)),
  FloorDiv: inEitherLayout((graph, operands, _, {y}) => {
    const quotient = graph.node('Div', operands);
    return y.dtype === 'int32' ? quotient : graph.node('Floor', [quotient]);
  }),
  LeakyRelu: inEitherLayout((graph, operands, {alpha}) => graph.node('LeakyRelu', operands, {alpha})),
  Mod: inEitherLayout((graph, operands, _, {y}) => graph.node('Mod', operands, {fmod: y.dtype !== 'int32'})),
  Relu6: inEitherLayout((graph, [x]) => clip(graph, x, 0, 6)),
  Rsqrt: inEitherLayout((graph, operands) => graph.node('Reciprocal', [graph.node('Sqrt', operands)])),
  Square: inEitherLayout((graph, [x]) => square(graph, x)),
  SquaredDifference: inEitherLayout((graph, operands) => square(graph, graph.node('Sub', operands))),
  ZerosLike: () => undefined,

  AvgPool: pool('AveragePool'),
  BatchMatMul: matMul,
  Conv2D: convolution(false),
  Conv2DBackpropInput: transposedConvolution,
  DepthwiseConv2dNative: convolution(true),
  FusedBatchNorm: batchNorm,
  FusedConv2D: convolution(false),
  FusedDepthwiseConv2D: convolution(true),
  MaxPool: pool('MaxPool'),
  ResizeBilinear: resize('linear'),
  ResizeNearestNeighbor: resize('nearest'),
  _FusedMatMul: matMul,

  ArgMax: (graph, {x}, {axis}) =>
    ({plain: graph.cast(graph.node('ArgMax', [graph.plain(x)], {axis, keepdims: 0}), 'int32')}),
  Max: reduction('ReduceMax'),
  Mean: reduction('ReduceMean'),
  Min: reduction('ReduceMin'),
  Softmax: (graph, {logits}) => ({plain: graph.node('Softmax', [graph.plain(logits)], {axis: -1})}),
  Sum: reduction('ReduceSum'),
  TopK: topK,

  Concat: inEitherLayout((graph, operands, attrs, {y, isPlanar}) => {
    const [axis] = axesOf(attrs.axis, y);
    return graph.node('Concat', operands, {axis: isPlanar ? TO_PLAIN[axis] : axis});
  }),
  ExpandDims: reshape,
  GatherNd: (graph, {params, indices}) =>
    ({plain: graph.node('GatherND', [graph.plain(params), graph.cast(graph.plain(indices), 'int64')])}),
  GatherV2: gather,
  MirrorPad: pad,
  Pack: (graph, tensors, {axis}) => {
    const expanded = tensors.map((tensor) => graph.node('Unsqueeze', [graph.plain(tensor), graph.integers([axis])]));
    return {plain: graph.node('Concat', expanded, {axis})};
  },
  PadV2: pad,
  Reshape: reshape,
  Slice: slice,
  SplitV: split,
  StridedSlice: stridedSlice,
  Transpose: transpose,
  Unpack: (graph, {value}, {axis}, parts) => graph.nodeWithOutputs('Split', [graph.plain(value)], {axis}, parts.length)
      .map((part) => ({plain: graph.node('Squeeze', [part, graph.integers([axis])])})),
};

module.exports = {RULES};
