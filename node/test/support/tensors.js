// Inputs and assertions for tensors.
'use strict';
const assert = require('node:assert/strict');

const tf = require('../../..');

let nextSeed = 1;

/** The same values on every run. */
const noise = (shape, low = -1, high = 1) => tf.randomUniform(shape, low, high, 'float32', nextSeed++);

const ints = (values, shape) => tf.tensor(values, shape, 'int32');

/** The tolerance is a share of the largest expected magnitude, or of 1 if that is smaller. */
function assertClose(actual, expected, tolerance = 1e-5) {
  if (expected instanceof tf.Tensor) assert.deepEqual(actual.shape, expected.shape);
  const got = actual.dataSync();
  const wanted = expected instanceof tf.Tensor ? expected.dataSync() : [expected].flat(Infinity);
  assert.equal(got.length, wanted.length);
  const allowed = tolerance * wanted.reduce((most, value) => Math.max(most, Math.abs(value)), 1);
  const wrong = got.findIndex((value, i) => !(Math.abs(value - wanted[i]) <= allowed));
  assert.equal(wrong, -1, `element ${wrong} is ${got[wrong]}, not ${wanted[wrong]}`);
}

/** How many TF.js kernels `work` runs, counted without the profiler, which would switch replay off. */
function countKernelCalls(work) {
  const engine = tf.engine();
  const {runKernel} = engine;
  let count = 0;
  engine.runKernel = (...call) => {
    count++;
    return runKernel.apply(engine, call);
  };
  try {
    work();
  } finally {
    engine.runKernel = runKernel;
  }
  return count;
}

module.exports = {assertClose, countKernelCalls, ints, noise};
