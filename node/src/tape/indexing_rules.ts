// Gradients of the ops that pick and move elements, where TF.js has none or a partial one.
import * as tf from '@tensorflow/tfjs';

import {defineRule, runKernel} from './rule';

/**
 * The gradient of any op that only copies elements of x. Running `move` on the elements' positions shows where
 * each output came from, and dy is added back there.
 */
function gradientOfCopying(dy: tf.Tensor, shape: number[], move: (positions: tf.Tensor) => tf.Tensor): tf.Tensor {
  const size = tf.util.sizeFromShape(shape);
  if (size === 0) return tf.zeros(shape);
  const sources = move(tf.reshape(tf.range(0, size, 1, 'int32'), shape));
  return tf.reshape(tf.unsortedSegmentSum(tf.reshape(dy, [dy.size]), tf.reshape(sources, [dy.size]), size), shape);
}

function gatherGradient(dy: tf.Tensor, x: tf.Tensor, indices: tf.Tensor, attrs: tf.GatherV2Attrs): tf.Tensor {
  const [axis] = tf.util.parseAxisParam(attrs.axis, x.shape);
  // Whole slices move together, so only the axes up to the gathered one need positions.
  const outerShape = x.shape.slice(0, axis + 1);
  const [sliceCount, sliceSize] = [outerShape, x.shape.slice(axis + 1)].map(tf.util.sizeFromShape);
  if (dy.size === 0) return tf.zeros(x.shape);
  const positions = tf.reshape(tf.range(0, sliceCount, 1, 'int32'), outerShape);
  // This also checks the indices. The forward gather never runs if only the gradient is wanted.
  const sources = tf.gather(positions, indices, axis, attrs.batchDims);
  const slices = tf.reshape(dy, [sources.size, sliceSize]);
  return tf.reshape(tf.unsortedSegmentSum(slices, tf.reshape(sources, [sources.size]), sliceCount), x.shape);
}

function tileGradient(dy: tf.Tensor, shape: number[], reps: number[]): tf.Tensor {
  const split: number[] = [];
  const repeatedAxes: number[] = [];
  shape.forEach((size, axis) => {
    if (reps[axis] !== 1) repeatedAxes.push(split.push(reps[axis]) - 1);
    if (size !== 1) split.push(size);
  });
  return tf.reshape(tf.sum(tf.reshape(dy, split), repeatedAxes), shape);
}

function depthToSpaceGradient(dy: tf.Tensor, shape: number[], {blockSize, dataFormat}: tf.DepthToSpaceAttrs) {
  const isLast = dataFormat === 'NHWC';
  const [height, width] = isLast ? shape.slice(1, 3) : shape.slice(2);
  const blocks = [height, blockSize, width, blockSize];
  const split = isLast ? [shape[0], ...blocks, dy.shape[3]!] : [shape[0], dy.shape[1]!, ...blocks];
  return tf.reshape(tf.transpose(tf.reshape(dy, split), isLast ? [0, 1, 3, 2, 4, 5] : [0, 3, 5, 1, 2, 4]), shape);
}

/** Of repeated indices only the last update lands, so only it has a gradient. */
function updatesGradient(dy: tf.Tensor, indices: tf.Tensor, updates: tf.Tensor): tf.Tensor {
  if (updates.size === 0) return tf.zerosLike(updates);
  const numbers = tf.reshape(tf.range(0, updates.size, 1, 'int32'), updates.shape);
  const landed = tf.tensorScatterUpdate(tf.fill(dy.shape, -1, 'int32'), indices, numbers);
  const pick = (from: tf.Tensor) => tf.reshape(tf.gatherND(from, asRows(indices)), updates.shape);
  return tf.where(tf.equal(pick(landed), numbers), pick(dy), 0);
}

/** How many rows each segment has, at least one, shaped to broadcast over the segments' values. */
function segmentSizes(segmentIds: tf.Tensor, [count, ...rowShape]: number[]): tf.Tensor {
  const sizes = tf.unsortedSegmentSum(tf.ones(segmentIds.shape), segmentIds as tf.Tensor1D, count);
  return tf.reshape(tf.maximum(sizes, 1), [count, ...rowShape.fill(1)]);
}

/** To a scatter, indices of rank 1 are each a place along the first axis. */
const asRows = (indices: tf.Tensor): tf.Tensor => (indices.rank > 1 ? indices : tf.reshape(indices, [-1, 1]));

export function registerIndexingRules(): void {
  defineRule('StridedSlice', ['x'], (dy, {x}, attrs) => ({
    x: () => gradientOfCopying(dy, x.shape, (positions) => runKernel('StridedSlice', {x: positions}, attrs)),
  }));
  defineRule('MirrorPad', ['x'], (dy, {x}, attrs) => ({
    x: () => gradientOfCopying(dy, x.shape, (positions) => runKernel('MirrorPad', {x: positions}, attrs)),
  }));
  defineRule<tf.TopKAttrs, tf.Tensor[]>('TopK', ['x'], ([dy], {x, y1: indices}) => ({
    x: () => gradientOfCopying(dy, x.shape, (positions) => tf.gather(positions, indices, x.rank - 1, x.rank - 1)),
  }), [false, true]);

  defineRule<tf.GatherV2Attrs>('GatherV2', ['x', 'indices'], (dy, {x, indices}, attrs) => ({
    x: () => gatherGradient(dy, x, indices, attrs),
  }));
  defineRule('GatherNd', ['params', 'indices'], (dy, {params, indices}) => ({
    params: () => {
      const depth = indices.shape[indices.rank - 1];
      const rows = tf.reshape(indices, [-1, depth]);
      return tf.scatterND(rows, tf.reshape(dy, [rows.shape[0], ...params.shape.slice(depth)]), params.shape);
    },
  }));
  defineRule('ScatterNd', ['indices', 'updates'], (dy, {indices, updates}) => ({
    updates: () => tf.reshape(tf.gatherND(dy, asRows(indices)), updates.shape),
  }));
  defineRule('TensorScatterUpdate', ['indices', 'updates'], (dy, {indices, updates}) => ({
    tensor: () => tf.tensorScatterUpdate(dy, indices, tf.zerosLike(updates)),
    updates: () => updatesGradient(dy, indices, updates),
  }));

  for (const kernel of ['SparseSegmentSum', 'SparseSegmentMean']) {
    defineRule(kernel, ['data', 'indices', 'segmentIds'], (dy, {data, indices, segmentIds}) => ({
      data: () => {
        const shares = kernel === 'SparseSegmentMean' ? tf.div(dy, segmentSizes(segmentIds, dy.shape)) : dy;
        return tf.unsortedSegmentSum(tf.gather(shares, segmentIds), indices as tf.Tensor1D, data.shape[0]);
      },
    }));
  }

  defineRule<tf.TileAttrs>('Tile', ['x'], (dy, {x}, {reps}) => ({x: () => tileGradient(dy, x.shape, reps)}));
  defineRule<tf.DepthToSpaceAttrs>('DepthToSpace', ['x'], (dy, {x}, attrs) => ({
    x: () => depthToSpaceGradient(dy, x.shape, attrs),
  }));
  defineRule('FlipLeftRight', [], (dy) => ({image: () => tf.reverse(dy, 2)}));
  defineRule('Diag', ['x'], (dy, {x}) => ({
    x: () => tf.reshape(tf.stridedSlice(tf.reshape(dy, [dy.size]), [0], [dy.size], [x.size + 1]), x.shape),
  }));
}
