// Replayed training steps must do what TF.js's own do. Each scenario runs twice: as it is, and with a call hook on
// a layer, which keeps a model from being replayed.
'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const tf = require('../..');
const {assertClose, countKernelCalls, noise} = require('./support/tensors');

const x = noise([36, 4, 3]);
const y = tf.oneHot(noise([36], 0, 3).toInt(), 3).toFloat();
const FIT = {batchSize: 8, epochs: 2, shuffle: false, verbose: 0};

function buildModel() {
  const kernelInitializer = tf.initializers.randomNormal({stddev: 0.5, seed: 1});
  const kernelRegularizer = tf.regularizers.l2({l2: 0.01});
  return tf.sequential({layers: [
    tf.layers.gru({inputShape: [4, 3], units: 5, kernelInitializer, recurrentInitializer: kernelInitializer}),
    tf.layers.batchNormalization(),
    tf.layers.dropout({rate: 0.25}),
    tf.layers.dense({units: 3, activation: 'softmax', kernelInitializer, kernelRegularizer}),
  ]});
}

function compile(model, optimizer = 'adam') {
  model.compile({optimizer, loss: 'categoricalCrossentropy', metrics: ['accuracy']});
}

/** The numbers that the scenario returns, the model's weights after it, and how many tensors it leaves. */
async function outcomeOf(t, scenario, isReplayed) {
  let draws = 0;
  const random = t.mock.method(Math, 'random', () => (++draws * 0.618) % 1);
  const model = buildModel();
  if (!isReplayed) model.layers[0].setCallHook(() => {});
  const before = tf.memory().numTensors;
  const figures = await scenario(model);
  random.mock.restore();
  return {left: tf.memory().numTensors - before, figures, weights: model.getWeights()};
}

function testScenario(name, scenario) {
  test(name, async (t) => {
    const plain = await outcomeOf(t, scenario, false);
    const replayed = await outcomeOf(t, scenario, true);
    assert.equal(replayed.left, plain.left);
    assertClose(tf.tensor(replayed.figures), plain.figures, 1e-4);
    replayed.weights.forEach((weight, i) => assertClose(weight, plain.weights[i], 1e-4));
  });
}

const figuresOf = ({history}) => Object.values(history).flat();

for (const optimizer of ['sgd', 'adam', 'adamax', 'adagrad', 'adadelta', 'rmsprop']) {
  testScenario(`fit with ${optimizer}, validation and a short last batch`, async (model) => {
    compile(model, optimizer);
    return [...figuresOf(await model.fit(x, y, {...FIT, validationData: [x, y]})), model.optimizer.iterations];
  });
}

testScenario('class weights', async (model) => {
  compile(model);
  return figuresOf(await model.fit(x, y, {...FIT, classWeight: {0: 1, 1: 5, 2: 0.5}}));
});

for (const [name, makeOptimizer, setRate] of [
  ['a field', () => tf.train.adam(0.01), (optimizer, rate) => optimizer.learningRate = rate],
  ['setLearningRate', () => tf.train.momentum(0.01, 0.9), (optimizer, rate) => optimizer.setLearningRate(rate)],
]) {
  testScenario(`a learning rate changed through ${name}`, async (model) => {
    compile(model, makeOptimizer());
    const onEpochBegin = (epoch) => setRate(model.optimizer, 0.05 / (1 + epoch));
    return figuresOf(await model.fit(x, y, {...FIT, epochs: 3, callbacks: {onEpochBegin}}));
  });
}

for (const [name, change] of Object.entries({
  'a dropout rate': (model, epoch) => model.layers[2].rate = 0.2 * epoch,
  'a regularizer\'s factor': (model, epoch) => model.layers[3].kernelRegularizer.l2 = 0.1 * epoch,
  'a momentum': (model, epoch) => model.layers[1].momentum = 0.9 - 0.2 * epoch,
})) {
  testScenario(`${name} that changes with each epoch`, async (model) => {
    compile(model, 'sgd');
    const callbacks = {onEpochBegin: (epoch) => change(model, epoch)};
    return figuresOf(await model.fit(x, y, {...FIT, epochs: 3, validationData: [x, y], callbacks}));
  });
}

testScenario('weights that are frozen, set and predicted with between steps', async (model) => {
  compile(model, 'sgd');
  const figures = [];
  for (let step = 0; step < 16; step++) {
    if (step === 5) model.layers[0].trainable = false;
    if (step === 10) tf.tidy(() => model.setWeights(model.getWeights().map((weight) => weight.mul(0.5))));
    figures.push(...await model.trainOnBatch(x, y), tf.tidy(() => model.predict(x).max().arraySync()));
  }
  return figures;
});

testScenario('compiling again', async (model) => {
  compile(model);
  await model.fit(x, y, FIT);
  model.compile({optimizer: model.optimizer, loss: 'meanSquaredError'});
  return figuresOf(await model.fit(x, y, FIT));
});

test('a step is replayed with stock parts, and calls a custom loss every time', async () => {
  const model = buildModel();
  compile(model);
  await model.fit(x, y, FIT);
  const sampleWeights = null;
  const batch = [x.slice(0, 8), y.slice(0, 8), sampleWeights];
  const DROPOUT_DRAWS = 1;
  assert.equal(countKernelCalls(() => model.model.makeTrainFunction()(batch)), DROPOUT_DRAWS);

  let calls = 0;
  model.compile({optimizer: 'sgd', loss: (wanted, got) => got.sub(wanted).square().mean().mul(++calls)});
  await model.fit(x, y, FIT);
  assert.equal(calls, 10);
});

const RECURRENT_LAYERS = {
  lstm: (cell, layer) => tf.layers.lstm({...cell, ...layer}),
  gru: (cell, layer) => tf.layers.gru({...cell, ...layer}),
  stack: (cell, layer) => tf.layers.rnn({cell: [tf.layers.simpleRNNCell(cell), tf.layers.lstmCell(cell)], ...layer}),
};

for (const [name, makeLayer] of Object.entries(RECURRENT_LAYERS)) {
  test(`${name} with dropout replays, draws new masks for each step, and predicts without them`, async () => {
    const build = (rate) => tf.sequential({layers: [
      makeLayer({units: 3, dropout: rate, recurrentDropout: rate}, {inputShape: [4, 3]}),
    ]});
    const [model, twin] = [build(0.3), build(0)];
    twin.setWeights(model.getWeights());
    model.compile({optimizer: tf.train.sgd(0), loss: 'meanSquaredError'});
    const losses = new Set();
    for (let step = 0; step < 8; step++) {
      losses.add(await model.trainOnBatch(x, y));
      assertClose(model.predict(x, {batchSize: 36}), twin.predict(x));
    }
    assert.equal(losses.size, 8);
    assert.equal(countKernelCalls(() => model.predict(x, {batchSize: 36})), 0);
    const MOST_DROPOUT_DRAWS = 10;
    assert.ok(countKernelCalls(() => model.model.makeTrainFunction()([x, y])) <= MOST_DROPOUT_DRAWS);
  });
}
