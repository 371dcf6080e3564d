// Storage, transfers, scheduling and settings.
'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const tf = require('../..');
const {assertClose, ints, noise} = require('./support/tensors');

test('every kernel of the cpu backend that needs no canvas is registered', () => {
  const namesOf = (backend) => tf.getKernelsForBackend(backend).map(({kernelName}) => kernelName);
  const ours = new Set(namesOf('tensorflow'));
  assert.deepEqual(namesOf('cpu').filter((name) => !ours.has(name)), ['Draw']);
});

test('values are copied in and out, at sizes on both sides of the scratch array', async () => {
  for (const [dtype, ArrayType] of [['float32', Float32Array], ['int32', Int32Array], ['bool', Uint8Array]]) {
    for (const size of [0, 1, 1024, 1025, 4096, 4097, 1 << 20]) {
      const values = new ArrayType(size).map((_, i) => i % 2);
      const expected = values.slice();
      const x = tf.tensor(values, [size], dtype);
      values.fill(1);
      x.dataSync().fill(1);
      assert.deepEqual(x.dataSync(), expected);
      assert.deepEqual(await x.data(), expected);
      x.dispose();
    }
  }
});

test('a view into a larger buffer gives only its own values', () => {
  const whole = new Float32Array(5000).map((_, i) => i);
  assert.deepEqual(tf.tensor(whole.subarray(300, 4000)).dataSync(), whole.slice(300, 4000));
});

test('tensors that share storage keep their own shapes and lives', () => {
  const x = tf.tensor2d([[1, 2, 3], [4, 5, 6]]);
  const y = x.reshape([3, 2]);
  assertClose(x.sum(1), [6, 15]);
  x.dispose();
  assertClose(y.sum(1), [3, 7, 11]);
  y.dispose();
  assert.throws(() => tf.add(y, 1), /disposed/);
});

test('a variable can be assigned to itself', () => {
  const variable = tf.tidy(() => tf.variable(tf.tensor([1, 2])));
  variable.assign(variable);
  assertClose(variable, [1, 2]);
  variable.dispose();
});

test('calls and replies longer than the shared message work', () => {
  const x = tf.range(0, 15000).reshape([5000, 3]);
  assertClose(tf.stack(tf.unstack(x)), x, 0);
});

test('text attributes keep their bytes', () => {
  assert.deepEqual(tf.fill([2], 'naïve, ☃').arraySync(), ['naïve, ☃', 'naïve, ☃']);
});

test('bad input throws an error that names the op, and the process carries on', () => {
  const x = noise([2, 3]);
  assert.throws(() => tf.slice(x, [0, 0], [1, Infinity]), /slice/i);
  assert.throws(() => tf.tile(x, [1e9, 1e9]), /tile/i);
  assert.throws(() => tf.reshape(x, [1.5, 4]), /reshape/);
  assert.throws(() => tf.gather(x, ints([2])).dataSync(), /gather/i);
  assert.throws(() => tf.engine().runKernel('Tile', {x}, {reps: 'twice'}), /Tile: reps must be a list of numbers/);
  assertClose(tf.add(1, 2), 3);
});

test('a kernel that fails while it is profiled or timed gives its own error, and ends the profile', async () => {
  const x = noise([2, 3]);
  await assert.rejects(tf.profile(() => tf.tile(x, [1e9, 1e9])), /tile: .*limit/);
  await assert.rejects(tf.time(() => tf.tile(x, [1e9, 1e9])), /tile: .*limit/);
  // An unhandled rejection would fail the test here.
  await new Promise(setImmediate);
  assert.equal(tf.engine().state.profiling, false);
});

test('an index that is found bad late rejects the read', async () => {
  const indices = tf.matMul(tf.ones([400, 400]), tf.ones([400, 400])).flatten().toInt();
  await assert.rejects(async () => tf.gather(tf.range(0, 10), indices).data(), /gather/i);
});

test('a long read leaves the event loop free, and outlives its tensor', async () => {
  const y = tf.tidy(() => tf.matMul(tf.ones([1200, 1200]), tf.ones([1200, 1200])));
  let hasResolved = false;
  const values = y.data().finally(() => hasResolved = true);
  y.dispose();
  for (let i = 0; i < 100; i++) await null;
  assert.equal(hasResolved, false);
  assert.ok((await values).every((value) => value === 1200));
});

test('tensors move to and from another backend', async (t) => {
  t.mock.method(console, 'warn', () => {});
  t.after(() => tf.setBackend('tensorflow'));
  const before = tf.memory().numDataBuffers;
  const ours = tf.tensor([1, 2]);
  await tf.setBackend('cpu');
  const theirs = tf.add(ours, 1);
  await tf.setBackend('tensorflow');
  const product = tf.mul(ours, theirs);
  assertClose(product, [2, 6]);
  tf.dispose([ours, theirs, product]);
  assert.equal(tf.memory().numDataBuffers, before);
});

test('disposed intermediates are fused away', () => {
  const x = noise([256, 256]);
  let y;
  const kernels = tf.pentad.profile(() => y = tf.tidy(() => x.mul(1.5).add(0.25).square().sub(x).relu()));
  assert.deepEqual(kernels.map(({name}) => name), ['Map']);
  y.dispose();
});

test('large zeros and ones take no memory until they are used', () => {
  tf.pentad.synchronize();
  const before = tf.memory().bytesInUse;
  const [zeros, ones] = [tf.zeros([1000, 1000]), tf.ones([1000, 1000], 'int32')];
  assert.ok(tf.memory().bytesInUse - before < 1e6);
  assert.deepEqual(zeros.dataSync(), new Float32Array(1e6));
  assert.deepEqual(ones.dataSync(), new Int32Array(1e6).fill(1));
  tf.dispose([zeros, ones]);
});

test('settings are checked and read back', () => {
  const threads = tf.pentad.threadCount();
  tf.pentad.setThreadCount(3);
  assert.equal(tf.pentad.threadCount(), 3);
  tf.pentad.setThreadCount(threads);
  assert.throws(() => tf.pentad.setThreadCount(0), /setThreadCount/);
  assert.throws(() => tf.pentad.setEvalMode('soon'), /setEvalMode/);
  assert.throws(() => tf.pentad.setDevice('abacus'), /abacus/);
});

test('nested arrays give the tensors and the refusals that stock TF.js gives', () => {
  const outcome = (make) => {
    try {
      const tensor = make();
      return {shape: tensor.shape, dtype: tensor.dtype, values: tensor.dataSync()};
    } catch (error) {
      return error.message;
    }
  };
  const valueLists = [
    [1, 2.5], [[1, 2], [3, 4.5]], [[1, 2], [3]], [[1], 2], [1, [2]], [[1, '2']], [[true, false]], [[1, null]], [], [[]],
    [new Float32Array([1, 2]), [3, 4]], [new Int32Array([1, 2])], [[[[[1], [2]]]], [[[[3], [4]]]]], [[['a']]],
  ];
  for (const values of valueLists) {
    for (const shape of [undefined, [2], [4], [2, 2], [1, 2], [2, 1, 1, 2, 1]]) {
      for (const dtype of [undefined, 'int32', 'bool']) {
        for (const name of ['tensor', 'tensor2d', 'tensor5d']) {
          const make = () => tf[name](values, shape, dtype);
          const fast = outcome(make);
          // Pentad leaves everything to TF.js while that is profiling.
          tf.engine().state.profiling = true;
          const stock = outcome(make);
          tf.engine().state.profiling = false;
          assert.deepEqual(fast, stock, JSON.stringify({name, values, shape, dtype}));
        }
      }
    }
  }
});

/** The most that the engine's memory grows after a warm-up. `run` calls its argument at each step. */
async function growthOf(run) {
  const samples = [];
  await run(() => samples.push(tf.pentad.memoryUsage().bytesInUse));
  const peakOf = (part) => part.reduce((a, b) => Math.max(a, b));
  const third = Math.floor(samples.length / 3);
  return peakOf(samples.slice(-third)) / peakOf(samples.slice(0, third));
}

test('a loop that never reads runs in flat memory', async () => {
  let x = noise([64, 64]);
  const growth = await growthOf((sample) => {
    for (let step = 0; step < 60_000; step++) {
      const next = tf.tidy(() => x.mul(0.5).add(tf.tensor(new Float32Array(64))));
      x.dispose();
      x = next;
      sample();
    }
  });
  assert.ok(growth < 1.2, `memory grew ${growth} times`);
});

for (const [steps, loss] of [['replayed', 'meanSquaredError'], ['recorded', (a, b) => a.sub(b).square().mean()]]) {
  test(`a long fit of ${steps} steps runs in flat memory`, async () => {
    const layers = [tf.layers.dense({inputShape: [64], units: 64}), tf.layers.dense({units: 1})];
    const model = tf.sequential({layers});
    model.compile({optimizer: 'adam', loss});
    const [x, y] = [noise([16 * 2000, 64]), noise([16 * 2000, 1])];
    const growth = await growthOf((sample) => {
      // A plain callback object would have TF.js read each batch's loss.
      const sampler = new tf.Callback();
      sampler.onBatchBegin = async () => sample();
      return model.fit(x, y, {batchSize: 16, verbose: 0, callbacks: [sampler]});
    });
    assert.ok(growth < 1.05, `memory grew ${growth} times`);
  });
}
