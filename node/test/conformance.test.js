// TF.js's own specs, and the cases that they leave out under this backend's name.
'use strict';
const assert = require('node:assert/strict');
const {describe, test} = require('node:test');

const tf = require('../..');
const {run} = require('./support/fixtures');
const {assertClose, noise} = require('./support/tensors');

const SPEC_COUNT = 4225;

describe('the specs of tfjs-core', {concurrency: 2}, () => {
  for (const mode of ['auto', 'eager', 'lazy']) {
    test(`all pass with PENTAD_EVAL=${mode}`, async () => {
      const env = {...process.env, PENTAD_EVAL: mode};
      const {stdout} = await run(process.execPath, [require.resolve('./support/tfjs_specs')], {env});
      assert.deepEqual(JSON.parse(stdout), {backendName: 'tensorflow', passed: SPEC_COUNT, failures: []});
    });
  }
});

describe('conv2d on channels-first data', () => {
  const toFirst = (x) => tf.transpose(x, x.rank === 3 ? [2, 0, 1] : [0, 3, 1, 2]);

  test('sums each window', () => {
    const x = tf.tensor3d([1, 2, 3, 4, 5, 6, 7, 8], [2, 2, 2]);
    const filter = tf.tensor4d([1, 10, 100, 1000], [1, 2, 2, 1]);
    assertClose(tf.conv2d(x, filter, 1, 'valid', 'NCHW'), tf.tensor3d([6251, 8473], [1, 2, 1]));
  });

  const cases = [
    {shape: [4, 4, 3], strides: 1, pad: 'same'},
    {shape: [2, 5, 6, 3], strides: 2, pad: 'valid'},
    {shape: [2, 5, 6, 3], strides: [2, 1], pad: 1},
    {shape: [1, 7, 6, 3], strides: 1, pad: 'same', dilations: 2},
    {shape: [1, 4, 5, 3], strides: 1, pad: [[0, 0], [1, 0], [0, 2], [0, 0]]},
  ];
  for (const {shape, strides, pad, dilations} of cases) {
    test(`matches channels-last for ${JSON.stringify({shape, strides, pad, dilations})}`, () => {
      const [x, filter] = [noise(shape), noise([2, 3, 3, 4])];
      const firstPad = Array.isArray(pad) ? [pad[0], pad[3], pad[1], pad[2]] : pad;
      const last = (x, filter) => toFirst(tf.conv2d(x, filter, strides, pad, 'NHWC', dilations));
      const first = (x, filter) => tf.conv2d(toFirst(x), filter, strides, firstPad, 'NCHW', dilations);
      assertClose(first(x, filter), last(x, filter));
      const dy = noise(last(x, filter).shape);
      const wanted = tf.grads(last)([x, filter], dy);
      tf.grads(first)([x, filter], dy).forEach((gradient, i) => assertClose(gradient, wanted[i]));
    });
  }
});
