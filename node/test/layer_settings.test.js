// A replayed layers model follows its layers' settings, and takes none of TF.js's own bookkeeping for a change.
'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const tf = require('../..');
const {assertClose, countKernelCalls, noise} = require('./support/tensors');

const modelOf = (inputShape, ...layers) => tf.sequential({layers: [tf.layers.inputLayer({inputShape}), ...layers]});

for (const [name, layer, change] of [
  ['a number', tf.layers.leakyReLU({alpha: 0.1}), (relu) => relu.alpha = 0.5],
  ['a field that was not there', tf.layers.reLU(), (relu) => relu.maxValue = 0.1],
  ['an item of a nested list', tf.layers.zeroPadding2d({padding: [[1, 0], [0, 0]]}), (pad) => pad.padding[0].reverse()],
  ['a field of an inner layer', tf.layers.timeDistributed({layer: tf.layers.thresholdedReLU({theta: 0.9})}),
   (wrapper) => wrapper.layer.theta = 0.1],
]) {
  test(`predict follows a change to ${name}, and is then replayed again`, () => {
    const model = modelOf([3, 3, 2], layer);
    const x = noise([2, 3, 3, 2]);
    for (let call = 0; call < 3; call++) model.predict(x);
    const before = model.predict(x).arraySync();
    change(layer);
    assert.notDeepEqual(model.predict(x).arraySync(), before);
    assertClose(model.predict(x), model.apply(x));
    assert.equal(countKernelCalls(() => model.predict(x)), 0);
  });
}

test('a user\'s function in a field is called on every step', async () => {
  let scale = 1;
  const model = modelOf([1, 1], tf.layers.simpleRNN({
    units: 1, activation: 'linear', kernelInitializer: 'ones', dropout: 0.5, dropoutFunc: (ones) => ones.mul(scale),
  }));
  model.compile({optimizer: tf.train.sgd(0), loss: 'meanAbsoluteError'});
  for (; scale < 7; scale++) assert.equal(await model.trainOnBatch(tf.ones([1, 1, 1]), tf.zeros([1, 1])), scale);
});

test('recordings outlast fit, evaluate, apply and the sharing of a layer', async (t) => {
  const model = modelOf(
      [4, 3], tf.layers.conv1d({filters: 2, kernelSize: 2, kernelRegularizer: 'l1l2'}), tf.layers.batchNormalization(),
      tf.layers.bidirectional({layer: tf.layers.gru({units: 2, returnSequences: true})}),
      tf.layers.lstm({units: 2}), tf.layers.dense({units: 1}));
  const [x, y] = [noise([8, 4, 3]), noise([8, 1])];
  model.compile({optimizer: 'adam', loss: 'meanSquaredError'});
  const fit = (epochs) => model.fit(x, y, {epochs, validationData: [x, y], verbose: 0});
  for (let round = 0; round < 20; round++) {
    await fit(1);
    model.predict(x);
  }

  model.apply(x, {training: true});
  model.layers.at(-1).apply(tf.input({shape: [2]}));
  const runKernel = t.mock.method(tf.engine(), 'runKernel');
  await fit(2);
  model.evaluate(x, y);
  model.predict(x);
  const tanhCalls = () => runKernel.mock.calls.filter((call) => call.arguments[0] === 'Tanh').length;
  assert.equal(tanhCalls(), 0);
  model.apply(x);
  assert.ok(tanhCalls() > 0);
});
