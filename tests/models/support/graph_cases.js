// A small graph for each op and each kind of control flow. Each is [name, build, expect].
'use strict';
const FLOWS = require('./flows');
const {ints, noise, tf} = require('./native');

const [a, b, row] = [noise([2, 3]), noise([2, 3]), noise([3])];
const positive = noise([2, 3], 0.1, 0.9);
const special = tf.tensor([1, NaN, Infinity, -0.5]);
const [flags, moreFlags] = [a.greater(0), b.greater(0)];
const whole = ints([[7, -3, 0], [2, 2, 9]]);
const z = tf.complex(noise([2, 4]), noise([2, 4]));
const [image, volume, filter] = [noise([2, 6, 5, 3]), noise([1, 4, 4, 4, 2]), noise([2, 2, 3, 4])];
const boxes = tf.tensor([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 2, 1, 3], [0, 2.6, 1, 3.6]]);
const scores = tf.tensor([0.9, 0.8, 0.2, 0.7]);
const words = tf.tensor(['the cat', 'sat', 'on a mat']);
const {scalar} = tf;

const same = {strides: [1, 2, 1, 1], padding: 'SAME'};
const pool = {...same, ksize: [1, 2, 3, 1]};
const pool3d = {strides: [1, 2, 1, 2, 1], ksize: [1, 2, 2, 2, 1], padding: 'VALID'};
const dilated = {strides: [1, 1, 1, 1], dilations: [1, 2, 1, 1], padding: 'VALID'};
const fused = (...steps) => ({fused_ops: ['BiasAdd', ...steps], num_args: steps[0] === 'Prelu' ? 2 : 1});
const statistics = [row, noise([3]), noise([3]), noise([3], 0.5, 1)];
const suppression = [boxes, scores, 3, scalar(0.5), scalar(0.3)];
const sparse = [ints([[0, 1], [2, 0], [2, 2]]), row, [4, 3]];

// The ops, their inputs and attributes, and then either how many results they have or a function that gives them.
// A function stands in where TF.js's executor lacks the op or misreads it, and uses TF.js's own ops.
const OPS = [
  ['Abs Acos Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Expm1 Floor Log1p Neg Reciprocal Relu Selu Sigmoid', [a]],
  ['Sign Sin Sinh Softplus Square Tan Tanh Softmax LogSoftmax OnesLike ZerosLike Rank Shape Size', [a]],
  ['Identity Snapshot StopGradient PlaceholderWithDefault', [a]],
  ['FakeQuantWithMinMaxVars', [a, scalar(-1), scalar(1)]],
  ['Log Rsqrt Sqrt', [positive]],
  ['Acosh Relu6 Round', [noise([2, 3], 1, 9)]],
  ['IsFinite IsInf IsNan', [special]],
  ['LeakyRelu', [a], {alpha: 0.1}],
  ['ClipByValue', [a, scalar(-0.2), scalar(0.3)]],
  ['Cast', [a.mul(9)], {DstT: 'DT_INT64'}],
  ['Cast', [whole], {DstT: {type: 10}}],
  ['Add AddV2 BiasAdd Sub Mul Div RealDiv Atan2 Maximum Minimum SquaredDifference Prelu Mod FloorMod', [a, row]],
  ['Equal NotEqual Greater GreaterEqual Less LessEqual FloorDiv', [whole, [2, -3, 4]]],
  ['BitwiseAnd', [whole, whole.reverse()], {}, () => tf.bitwiseAnd(whole, whole.reverse())],
  ['DivNoNan', [a, tf.tensor([2, 0, 1])]],
  ['Pow', [positive, a]],
  ['AddN Complex', [a, b]],
  ['IdentityN', [a, row], {}, 2],
  ['ShapeN', [a, row], {}, () => [ints([2, 3]), ints([3])]],
  ['LogicalAnd LogicalOr', [flags, moreFlags]],
  ['LogicalNot Where', [flags]],
  ['Select SelectV2', [flags, a, b]],
  ['Select', [tf.tensor([true, false]), a, b], {}, () => tf.where([[true], [false]], a, b)],
  ['Erfc', [a], {}, () => tf.sub(1, a.erf())],
  ['Inv', [a], {}, () => a.reciprocal()],
  ['Rint', [a], {}, () => a.round()],
  ['L2Loss', [a], {}, () => a.square().sum().div(2)],
  ['Softsign', [a], {}, () => a.div(a.abs().add(1))],
  ['CheckNumerics PreventGradient', [a], {}, () => a],
  ['Print', [a, b], {message: 'b is'}, () => a],
  ['MulNoNan', [special, tf.tensor([2, 0, 0, 2])], {}, () => tf.tensor([2, 0, 0, -1])],
  ['Xdivy', [tf.tensor([0, 1]), tf.tensor([0, 2])], {}, () => tf.tensor([0, 0.5])],
  ['Xlogy', [tf.tensor([0, 2]), tf.tensor([0, 2])], {}, () => tf.tensor([0, Math.log(4)])],

  ['Max Mean Min Prod Sum EuclideanNorm', [image, [1, -1]], {keep_dims: true}],
  ['All Any', [flags, [0]]],
  ['ArgMax ArgMin', [image, 2]],
  ['Cumprod Cumsum', [a, 1], {exclusive: true, reverse: true}],
  ['Bincount', [ints([1, 1, 3]), 4, row]],
  ['DenseBincount', [ints([[1, 1], [0, 3]]), 4, tf.tensor([])], {binary_output: true}],
  ['ComplexAbs Real Imag FFT IFFT', [z]],
  ['RFFT', [noise([2, 8]), [8]]],
  ['RFFT', [a, [6]], {}, () => tf.spectral.rfft(a.pad([[0, 0], [0, 3]]))],
  ['IRFFT', [tf.spectral.rfft(noise([2, 8])), [8]]],
  ['IRFFT', [tf.spectral.rfft(a), [3]], {}, () => a],

  ['Fill', [[2, 2], scalar(1.5)], {T: 'DT_FLOAT'}],
  ['Ones Zeros', [[2, 1]], {T: 'DT_INT32'}],
  ['LinSpace', [scalar(1), scalar(2), 5]],
  ['Range', [7, 1, -2], {Tidx: 'DT_INT32'}],
  ['Range', [3, 1, 1], {Tidx: 'DT_INT32'}, () => ints([])],
  ['OneHot', [ints([0, 2]), 3, scalar(5), scalar(1)], {T: 'DT_FLOAT'}],
  ['OneHot', [ints([0, 2]), 3, 1, 0], {T: 'DT_INT32', axis: 0}, () => tf.oneHot(ints([0, 2]), 3).transpose()],
  ['RandomStandardNormal TruncatedNormal', [[2, 3]], {dtype: 'DT_FLOAT', seed: 7, stddev: 1}],
  ['RandomUniform', [[2, 3]], {dtype: 'DT_FLOAT', seed: 7}, () => tf.randomUniform([2, 3], 0, 1, 'float32', 7)],
  ['RandomUniformInt', [[6]], {minval: 2, maxval: 50, seed: 7}],
  ['RandomUniformInt', [[6], 2, 50], {seed: 7}, () => tf.randomUniformInt([6], 2, 50, 7)],
  ['Multinomial', [noise([1, 4]), 8], {seed: 7}],

  ['Reshape', [image, [3, -1]]],
  ['EnsureShape', [a, [2, 3]]],
  ['EnsureShape', [a], {shape: {shape: {dim: [{size: '-1'}, {size: '3'}]}}}, () => a],
  ['ExpandDims', [a, -1]],
  ['Squeeze', [noise([1, 2, 1])], {squeeze_dims: [2]}],
  ['Transpose', [image, [3, 0, 2, 1]]],
  ['Tile', [a, [2, 2]]],
  ['BroadcastTo', [row, [2, 3]]],
  ['BroadcastArgs', [[2, 1], [3]]],
  ['Reverse', [a, tf.tensor([false, true])]],
  ['ReverseV2', [a, [0]]],
  ['Pad', [a, [[1, 0], [0, 2]]]],
  ['PadV2', [a, [[1, 0], [0, 2]], scalar(4)]],
  ['MirrorPad', [a, [[1, 0], [0, 2]]], {mode: 'REFLECT'}],
  ['SpaceToBatchND', [image, [2, 2], [[0, 0], [1, 0]]]],
  ['BatchToSpaceND', [image, [2, 1], [[1, 0], [0, 1]]]],
  ['DepthToSpace', [noise([1, 2, 2, 8])], {block_size: 2, data_format: 'NHWC'}],
  ['SpaceToDepth', [tf.depthToSpace(filter, 2)], {block_size: 2}, () => filter],
  ['MatrixBandPart', [image, 1, 0], {}, () => tf.linalg.bandPart(image, 1, 0)],
  ['Concat', [1, a, b], {N: 2}],
  ['ConcatV2', [a, b, a, -1], {N: 3}],
  ['Pack', [a, b.expandDims()], {axis: 1}],
  ['Unpack', [a], {axis: 1, num: 3}, 3],
  ['Split', [1, image], {num_split: 2}, 2],
  ['SplitV', [image, [1, -1], 2], {}, 2],
  ['Slice', [image, [0, 1, 2, 0], [1, 3, -1, 2]]],
  ['StridedSlice', [image, [1, 3, 4], [2, 0, 0], [1, 1, -2]], {end_mask: 2, begin_mask: 2}],
  ['StridedSlice', [image, [1, 0, 0, 1], [2, 0, 0, 3], [1, 1, 1, 1]],
   {shrink_axis_mask: 1, new_axis_mask: 2, ellipsis_mask: 4}],
  ['Gather', [a, ints([1, 1, 0])]],
  ['GatherV2', [a, ints([[2], [0]]), 1], {batch_dims: 1}],
  ['GatherNd', [image, ints([[1, 5], [0, 2]])]],
  ['ScatterNd', [ints([[3], [0]]), a, [4, 3]]],
  // TF.js's cpu backend would overwrite the input.
  ['TensorScatterUpdate', [a, ints([[1]]), row.expandDims()], {}, () => tf.stack([a.gather(0), row])],
  ['LowerBound UpperBound', [tf.tensor([[1, 2, 2, 4]]), tf.tensor([[2, 5]])]],
  ['TopKV2', [a, 2], {sorted: true}, 2],
  ['Unique', [whole.flatten()], {}, 2],
  ['UniqueV2', [ints([[1, 2, 1], [3, 4, 3]]), [1]], {}, 2],
  ['ListDiff', [whole.flatten(), [2, 7]], {}, 2],

  ['MatMul', [a, b], {transpose_a: true}],
  ['BatchMatMul BatchMatMulV2', [image, image], {adj_y: true}],
  ['BatchMatMulV3', [image, image], {adj_x: true}, () => tf.matMul(image, image, true)],
  ['_FusedMatMul', [a, b, noise([2])], {transpose_b: true, ...fused('Elu')}],
  ['Einsum', [a, b], {equation: 'ij,kj->ik'}],
  ['Conv1D', [noise([2, 6, 3]), noise([2, 3, 2])], {stride: 2, padding: 'SAME'}],
  ['Conv2D DepthwiseConv2d DepthwiseConv2dNative', [image, filter], dilated],
  ['Conv2D', [image, filter], {...dilated, padding: 'EXPLICIT', explicit_paddings: [0, 0, 1, 2, 0, 1, 0, 0]}],
  ['_FusedConv2D', [image, filter, noise([4]), noise([4])], {...same, ...fused('Prelu')}],
  ['_FusedConv2D', [image, filter, noise([4])], {...same, ...fused('LeakyRelu'), leakyrelu_alpha: 0.1}],
  ['FusedDepthwiseConv2dNative', [image, filter, noise([12])], {...same, ...fused('Relu6')}],
  ['Conv2DBackpropInput', [[2, 6, 5, 3], filter, noise([2, 3, 5, 4])], same],
  ['Conv3D', [volume, noise([2, 2, 2, 2, 3])], {...pool3d, data_format: 'NDHWC', dilations: [1, 1, 1, 1, 1]}],
  ['Dilation2D', [image, noise([2, 2, 3])], {...same, rates: [1, 1, 1, 1]}],
  ['AvgPool MaxPool', [image], pool],
  ['AvgPool3D MaxPool3D', [volume], pool3d],
  ['MaxPoolWithArgmax', [image], {...pool, include_batch_in_index: true}, 2],
  ['FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3', [image, ...statistics], {epsilon: 0.01}],
  ['LRN', [image], {depth_radius: 1, bias: 1.5, alpha: 0.5, beta: 0.75}],
  ['Conv2D', [image.transpose([0, 3, 1, 2]), filter], {strides: [1, 1, 2, 1], padding: 'SAME', data_format: 'NCHW'},
   () => tf.conv2d(image, filter, [2, 1], 'same').transpose([0, 3, 1, 2])],
  ['BiasAdd', [image, noise([6], 1, 1)], {data_format: 'NCHW'}, () => image.add(1)],

  ['ResizeBilinear ResizeNearestNeighbor', [image, [4, 9]], {half_pixel_centers: true}],
  ['CropAndResize', [image, boxes.slice(0, 2), [1, 0], [3, 3]], {method: 'bilinear', extrapolation_value: 0.5}],
  ['ImageProjectiveTransformV3', [image.slice(1), tf.tensor([[1, 0.2, 1, 0, 1, -1, 0, 0]]), [5, 5], scalar(0)],
   {interpolation: 'BILINEAR', fill_mode: 'REFLECT'}],
  ['NonMaxSuppressionV2', suppression.slice(0, 4)],
  ['NonMaxSuppressionV3', suppression],
  ['NonMaxSuppressionV4', suppression, {pad_to_max_output_size: true}, 2],
  ['NonMaxSuppressionV5', [...suppression, scalar(0.5)], {}, 2],

  ['SparseToDense', [sparse[0], [4, 3], row, scalar(9)]],
  ['SparseFillEmptyRows', [...sparse, scalar(9)], {}, 4],
  ['SparseReshape', [sparse[0], [4, 3], [2, -1]], {}, 2],
  ['SparseSegmentMean SparseSegmentSum', [a, [0, 1, 1], [0, 0, 2]]],
  ['RaggedGather', [[0, 1, 3], row, [1, 0]], {}, () => [ints([0, 2, 3]), row.gather([1, 2, 0])]],
  ['RaggedRange', [[0, 5], [3, 7], 1], {}, () => Object.values(tf.raggedRange(ints([0, 5]), ints([3, 7]), ints(1)))],
  ['RaggedTensorToTensor', [[2, 2], row, scalar(9), [0, 1, 3]], {row_partition_types: ['ROW_SPLITS']},
   () => tf.raggedTensorToTensor(ints([2, 2]), row, scalar(9), [ints([0, 1, 3])], ['ROW_SPLITS'])],
  ['StaticRegexReplace', [words], {pattern: '.at', rewrite: 'x', replace_global: true}],
  ['StaticRegexReplace', [words], {pattern: '(.)at', rewrite: '\\1$1\\0'},
   () => tf.tensor(['the c$1cat', 's$1sat', 'on a m$1mat'])],
  ['StringNGrams', [words, [0, 3]],
   {separator: '|', ngram_widths: [2], left_pad: '<', right_pad: '>', pad_width: -1}, 2],
  ['StringSplit', [words, scalar(' ')], {skip_empty: true}, 3],
  ['StringToHashBucketFast', [words], {num_buckets: 1000}],
];

const SINGLE_OPS = OPS.flatMap(([names, inputs, attributes, results = 1]) => names.split(' ').map((op) => {
  const expect = typeof results === 'function' ? results : undefined;
  const build = (graph) => {
    const node = graph.op(op, inputs, attributes);
    return Array.from({length: expect ? [expect()].flat().length : results}, (_, i) => `${node}:${i}`);
  };
  return [op, build, expect];
}));

module.exports = [...SINGLE_OPS, ...FLOWS];
