// The gradients that stock TF.js lacks or gets wrong, against finite differences.
'use strict';
const assert = require('node:assert/strict');
const {describe, test} = require('node:test');

const tf = require('../..');
const {assertClose, ints, noise} = require('./support/tensors');

const STEP = 2 ** -8;

/** Values far enough apart that a step of the differences crosses no tie and no kink. */
function spaced(shape) {
  const size = tf.util.sizeFromShape(shape);
  const order = tf.topk(noise([size]), size).indices;
  return order.toFloat().sub(Math.floor(size / 2) - 0.5).mul(Math.max(1 / size, 4 * STEP)).reshape(shape);
}

/** Compares each input's gradient of a scalar function with the function's slope along random directions. */
function assertGradients(scalarOf, inputs) {
  tf.grads(scalarOf)(inputs).forEach((gradient, index) => {
    for (let trial = 0; trial < 3; trial++) {
      const direction = noise(gradient.shape);
      const at = (step) => scalarOf(...inputs.with(index, inputs[index].add(direction.mul(step))));
      assertClose(gradient.mul(direction).sum(), at(STEP).sub(at(-STEP)).div(2 * STEP), 1e-2);
    }
  });
}

const pad = [[0, 0], [1, 0], [0, 2], [0, 0]];
const image = [2, 5, 4, 2];
const volume = [1, 4, 4, 3, 2];
const filter = [2, 2, 2, 3];

const CASES = {
  'tanh': [tf.tanh, [5]],
  'sigmoid': [tf.sigmoid, [5]],
  'elu': [tf.elu, [6]],
  'softmax': [tf.softmax, [2, 4]],
  'logSoftmax': [tf.logSoftmax, [2, 4]],
  'softmaxCrossEntropy': [(x) => tf.losses.softmaxCrossEntropy(tf.oneHot([1, 3], 4).toFloat(), x), [2, 4]],
  'a mask': [(x) => x.mul(x.greater(0).logicalAnd(x.notEqual(3)).toFloat()), [6]],
  'where': [(x) => tf.where(x.less(0), x.square(), x.sin()), [6]],
  'indices from argMax': [(x) => tf.gather(x, x.argMax(0)), [4, 3]],
  'broadcast matMul': [tf.matMul, [2, 1, 2, 3], [3, 3, 2]],
  'transposed matMul': [(a, b) => tf.matMul(a, b, true, true), [3, 2], [2, 4, 3]],
  'fused matMul': [(a, b, bias) => tf.fused.matMul({a, b, bias}), [2, 3, 2, 4], [2, 1, 4, 2], [2]],
  'einsum': [(a, b) => tf.einsum('bqd,bkd->bqk', a, b), [2, 3, 4], [2, 2, 4]],
  'einsum with a summed axis': [(a, b) => tf.einsum('ij,jk->k', a, b), [2, 3], [3, 4]],
  'einsum with an ellipsis': [(a, b) => tf.einsum('...ij,j...->...i', a, b), [2, 1, 3, 2], [2, 3]],
  'dilated conv2d': [(x, f) => tf.conv2d(x, f, 1, 'same', 'NHWC', 2), image, filter],
  'explicitly padded conv2d': [(x, f) => tf.conv2d(x, f, 2, pad), image, filter],
  'dilated conv1d': [(x, f) => tf.conv1d(x, f, 1, 'valid', 'NWC', 2), [1, 6, 2], [2, 2, 3]],
  'dilated conv3d': [(x, f) => tf.conv3d(x, f, 1, 'valid', 'NDHWC', 2), volume, [2, ...filter]],
  'conv3dTranspose': [(x, f) => tf.conv3dTranspose(x, f, volume, 1, 'same'), [1, 4, 4, 3, 3], [2, ...filter]],
  'dilated depthwiseConv2d': [(x, f) => tf.depthwiseConv2d(x, f, 1, 'same', 'NHWC', 2), image, filter],
  'dilated separableConv2d': [(x, f, g) => tf.separableConv2d(x, f, g, 1, 'same', 2), image, filter, [1, 1, 6, 2]],
  'reflecting mirrorPad': [(x) => tf.mirrorPad(x, [[2, 1]], 'reflect'), [4]],
  'symmetric mirrorPad': [(x) => tf.mirrorPad(x, pad, 'symmetric'), image],
  'avgPool with a list of pads': [(x) => tf.avgPool(x, 3, 1, pad), image.slice(1)],
  'depthwiseConv2d': [(x, f) => tf.depthwiseConv2d(x, f, 2, 'same'), image, filter],
  'channels-first fused conv2d': [
    (x, f, bias) => tf.fused.conv2d({x, filter: f, bias, strides: 1, pad: 'same', dataFormat: 'NCHW', dilations: 2}),
    [1, 2, 4, 3], filter, [3],
  ],
  'avgPool': [(x) => tf.avgPool(x, 2, 2, 1, 'ceil'), image],
  'maxPool': [(x) => tf.maxPool(x, 2, 2, 0, 'ceil'), image],
  'avgPool3d': [(x) => tf.avgPool3d(x, 2, 1, 'same'), volume],
  'maxPool3d': [(x) => tf.maxPool3d(x, 2, [2, 1, 2], 'same'), volume],
  'resizeBilinear': [(x) => tf.image.resizeBilinear(x, [3, 7], false, true), image],
  'resizeNearestNeighbor': [(x) => tf.image.resizeNearestNeighbor(x, [7, 3], true), image],
  'flipLeftRight': [tf.image.flipLeftRight, image],
  'stridedSlice': [(x) => tf.stridedSlice(x, [3, 0, 1], [0, 0, 2], [-2, 1, 1], 0, 2, 0, 0, 4), [4, 3, 2]],
  'gather': [(x) => tf.gather(x, ints([[2, 0], [2, 1]]), -2), [2, 3, 2]],
  'batched gather': [(x) => tf.gather(x, ints([[2, 2], [0, 1]]), 2, 1), [2, 2, 3]],
  'gatherND': [(x) => tf.gatherND(x, ints([[[1, 2]], [[1, 2]], [[0, 0]]])), [2, 3, 2]],
  'scatterND': [(x) => tf.scatterND(ints([3, 1, 3]), x, [4, 2]), [3, 2]],
  'tensorScatterUpdate': [(x, u) => tf.tensorScatterUpdate(x, ints([[1], [0], [1]]), u), [3, 2], [3, 2]],
  'topk': [(x) => tf.topk(x, 2).values, [2, 2, 4]],
  'tile at rank 6': [(x) => tf.tile(x, [2, 1, 3, 1, 1, 2]), [1, 2, 2, 1, 2, 2]],
  'diag': [tf.diag, [2, 2]],
  'cumsum': [(x) => tf.cumsum(x, 0, true), [3, 2, 4]],
  'cumprod': [(x) => tf.cumprod(x.add(2), 1, true, true), [2, 4]],
  'prod': [(x) => tf.prod(x.add(1), [0, -1]), [2, 3, 2]],
  'prod with kept axes': [(x) => tf.prod(x.add(1), 1, true), [2, 3, 2]],
  'max': [(x) => tf.max(x, [0, -1]), [2, 3, 2]],
  'min': [(x) => tf.min(x, 0, true), [2, 3, 2]],
  'moments': [(x) => tf.moments(x, [0, -1]).variance, [2, 3, 2]],
  'norm': [(x) => tf.norm(x, 2, 1), [2, 3]],
  'logSumExp': [(x) => tf.logSumExp(x, 0), [2, 3]],
  'pow': [(a, b) => tf.pow(a.add(2), b), [2, 3], [3]],
  'atan2': [(a, b) => tf.atan2(a, b.add(2)), [2, 3], [3]],
  'squaredDifference': [tf.squaredDifference, [2, 3], [3]],
  'maximum': [(a, b) => tf.maximum(a, b.add(0.04)), [2, 3], [3]],
  'minimum': [(a, b) => tf.minimum(a, b.add(0.04)), [2, 1], [3]],
  'prelu': [tf.prelu, [2, 3], [3]],
  'selu, softplus and erf': [(x) => tf.erf(tf.softplus(tf.selu(x))), [6]],
  'batchNorm': [(x, m, v, o, s) => tf.batchNorm(x, m, v.add(1), o, s), image, [2], [2], [2], [2]],
  'batchNorm over rows': [(x, m, v) => tf.batchNorm(x, m, v.add(1)), [3, 2], [3, 1], [3, 1]],
  'maxPoolWithArgmax': [(x) => tf.maxPoolWithArgmax(x, 2, 2, 'same').result, image],
  'dilated pool': [(x) => tf.pool(x, 2, 'avg', 'valid', 2), image],
  'unsortedSegmentSum': [(x) => tf.unsortedSegmentSum(x, ints([1, -1, 1]), 2), [3, 2]],
  'sparseSegmentSum': [(x) => tf.sparse.sparseSegmentSum(x, ints([0, 2, 2]), ints([0, 0, 2])), [3, 2]],
  'sparseSegmentMean': [(x) => tf.sparse.sparseSegmentMean(x, ints([0, 2, 2]), ints([0, 0, 2])), [3, 2]],
  'split with an unused part': [(x) => tf.split(x, [1, -1], -1)[1], [2, 3]],
  'unstack and stack': [(x) => tf.stack(tf.unstack(x, -1).reverse(), -2), [2, 3, 2]],
  'expandDims and concat': [(a, b) => tf.concat([a.expandDims(-1), b], -1), [2], [2, 2]],
  'transpose and reverse': [(x) => tf.reverse(tf.transpose(x), -1), [2, 3, 2]],
  'bandPart': [(x) => tf.linalg.bandPart(x, 1, 0), [2, 3, 3]],
  'depthToSpace': [(x) => tf.depthToSpace(x, 2), [1, 2, 3, 8]],
  'channels-first depthToSpace': [(x) => tf.depthToSpace(x, 2, 'NCHW'), [1, 8, 2, 3]],
};

for (const [name, [op, ...shapes]] of Object.entries(CASES)) {
  test(`first and second derivatives of ${name}`, () => {
    const inputs = shapes.map(spaced);
    const weights = noise(op(...inputs).shape);
    const loss = (...xs) => op(...xs).mul(weights).sin().sum();
    assertGradients(loss, inputs);

    const directions = shapes.map((shape) => noise(shape));
    assertGradients((...xs) => tf.addN(tf.grads(loss)(xs).map((dx, i) => dx.mul(directions[i]).sum())), inputs);
  });
}

describe('the tape', () => {
  test('differentiates cumprod at zeros', () => {
    assertClose(tf.grad((x) => tf.cumprod(x, 1))(tf.tensor([[2, 0, 3], [0, 5, 0]])), [[1, 8, 0], [6, 0, 0]]);
  });

  test('takes a third derivative', () => {
    assertClose(tf.grad(tf.grad(tf.grad(tf.exp)))(tf.scalar(1)), Math.E);
  });

  test('gives zeros where x reaches y only through a mask', () => {
    assertClose(tf.grad((x) => x.greater(0).toFloat())(tf.tensor([1, -1])), [0, 0]);
  });

  test('refuses a boolean result, and a float op without a rule', () => {
    const x = noise([1, 2, 2, 1]);
    assert.throws(() => tf.grad((x) => x.greater(0))(x), /gradient function not found for Greater/);
    assert.throws(() => tf.grad((x) => tf.image.rotateWithOffset(x, 1))(x), /not found for RotateWithOffset/);
  });

  test('lets a custom gradient return its own input and its own dy', () => {
    const reversed = tf.customGrad((x) => ({value: x, gradFunc: (dy) => dy.neg()}));
    const passed = tf.customGrad((a, b) => ({value: a.add(b), gradFunc: (dy) => [dy, dy]}));
    const dy = tf.scalar(1);
    assertClose(tf.grad((x) => passed(reversed(x).mul(3), x))(tf.scalar(5), dy), -2);
    assert.equal(dy.isDisposed, false);
  });

  test('leaks nothing, even when the function throws', () => {
    const x = noise([3]);
    const before = tf.memory().numTensors;
    tf.grad(tf.grad((x) => tf.logSoftmax(x.tanh()).square()))(x).dispose();
    assert.throws(() => tf.grad((x) => x.exp().reshape([2]))(x));
    assert.throws(() => tf.grad(tf.customGrad((x, save) => save([x]).reshape([2])))(x));
    assert.equal(tf.memory().numTensors, before);
  });

  test('fits dilated layers with a masked loss', async () => {
    const model = tf.sequential({layers: [
      tf.layers.conv1d({inputShape: [8, 1], filters: 1, kernelSize: 2, dilationRate: 3, kernelInitializer: 'zeros'}),
    ]});
    const loss = (wanted, y) => y.sub(wanted).square().mul(y.less(100).toFloat()).mean();
    model.compile({optimizer: tf.train.sgd(0.5), loss});
    const x = noise([32, 8, 1]);
    await model.fit(x, x.slice([0, 0], [-1, 5]).mul(2).sub(x.slice([0, 3])), {epochs: 40, verbose: 0});
    assertClose(model.getWeights()[0], [2, -1], 1e-3);
  });
});
