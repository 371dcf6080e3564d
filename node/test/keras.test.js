'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const tf = require('../..');
const {readFixtures} = require('./support/fixtures');
const {assertClose} = require('./support/tensors');

/** The formula of tests/fixtures/make_keras3.py. */
function values({shape, dtype = 'float32', name = ''}, seed) {
  const numbers = Array.from({length: tf.util.sizeFromShape(shape)},
                             (_, i) => (((i + seed) * (i + 3 * seed) * 7 + i * 5) % 37 - 18) / 32);
  return tf.tensor(name.endsWith('variance') ? numbers.map((n) => Math.abs(n) + 0.5) : numbers, shape, dtype);
}

async function load(modelTopology, weightSpecs = []) {
  const {data} = await tf.io.encodeWeights(weightSpecs.map((spec, i) => ({...spec, tensor: values(spec, i + 1)})));
  return tf.loadLayersModel(tf.io.fromMemory({modelTopology, weightSpecs, weightData: data}));
}

async function savedAndLoaded(model) {
  let json;
  let weightData;
  await model.save(tf.io.withSaveHandler(async (artifacts) => {
    json = JSON.stringify(artifacts);
    ({weightData} = artifacts);
  }));
  return tf.loadLayersModel(tf.io.fromMemory({...JSON.parse(json), weightData}));
}

const KERAS3_MODELS =
    [...readFixtures('keras3.jsonl'), readFixtures('keras3_native.jsonl').find(({name}) => name === 'preprocessing')];

for (const {name, modelTopology, weightSpecs, inputShapes, outputs} of KERAS3_MODELS) {
  test(`Keras 3's '${name}' model gives Keras's outputs, also once saved again`, async () => {
    const inputs = inputShapes.map((shape, i) => values({shape}, i + 1));
    const loaded = await load(modelTopology, weightSpecs);
    for (const model of [loaded, await savedAndLoaded(loaded)]) {
      assert.deepEqual(model.outputs.map(({shape}) => shape.slice(1)), outputs.map(({shape}) => shape.slice(1)));
      const actual = [model.predict(inputs)].flat();
      outputs.forEach((output, i) => assertClose(actual[i], tf.tensor(output.values, output.shape), 1e-4));
    }
  });
}

const layer = (className, config, inboundNodes) =>
  ({class_name: className, name: config.name, config, inbound_nodes: inboundNodes});
const input = (name, ...shape) => layer('InputLayer', {name, batch_input_shape: [null, ...shape]}, []);
const functional = (layers, output = layers.at(-1).name) =>
  layer('Model', {name: 'net', layers, input_layers: ['x', 0, 0], output_layers: [output, 0, 0]});
const relu = (name, source) => layer('Activation', {name, activation: 'relu'}, [[source]]);

test('old class names, a bare list of layers and scoped weight names', async () => {
  const model = await load({class_name: 'Sequential', config: [
    layer('Convolution2D', {name: 'conv1/conv', filters: 1, kernel_size: 1, use_bias: false,
                            batch_input_shape: [null, 2, 2, 1]}),
    layer('MaxPool2D', {name: 'conv', pool_size: 2}),
  ]}, [{name: 'net/conv1/conv/kernel:0', shape: [1, 1, 1, 1], dtype: 'float32'}]);
  assertClose(model.predict(tf.tensor4d([-1, 2, 3, 4], [1, 2, 2, 1])), [4 * 3 / 32]);
});

test('what TF.js saved keeps the names of its weights and classes', async () => {
  class Block extends tf.layers.Layer {
    static className = 'Block';
    build(shape) {
      this.parts = ['a', 'b'].map((name) => tf.layers.dense({name, units: 2}));
      for (const part of this.parts) part.apply(tf.input({batchShape: shape}));
      this.trainableWeights = this.parts.flatMap((part) => part.trainableWeights);
    }
    call(x) {
      return this.parts.reduce((y, part) => part.apply(y), [x].flat()[0]);
    }
  }
  class Doubling extends tf.layers.Layer {
    static className = 'MaxPool1D';
    call(x) {
      return [x].flat()[0].mul(2);
    }
  }
  for (const own of [Block, Doubling]) tf.serialization.registerClass(own);
  const cell = [tf.layers.lstmCell({units: 2}), tf.layers.lstmCell({units: 2})];
  const model = tf.sequential({layers: [
    tf.layers.timeDistributed({inputShape: [2, 3, 2], layer: tf.layers.rnn({cell})}),
    tf.layers.timeDistributed({layer: new Block({})}),
    new Doubling({}),
  ]});
  const x = values({shape: [2, 2, 3, 2]}, 1);
  assertClose((await savedAndLoaded(model)).predict(x), model.predict(x));
});

const sequenceFrom = (version, ...layers) =>
  ({keras_version: version, model_config: layer('Sequential', {name: 'net', layers})});

test('nested models may name their layers alike', async () => {
  const part = (name) => layer('Sequential', {name, layers: [
    input(`${name}_input`, 1), layer('Dense', {name: 'fc', units: 1, use_bias: false}),
  ]});
  const specs = ['encoder', 'decoder'].map((name) => ({name: `${name}/fc/kernel`, shape: [1, 1], dtype: 'float32'}));
  const loaded = await load(sequenceFrom('3.8.0', input('x', 1), part('encoder'), part('decoder')), specs);
  for (const model of [loaded, await savedAndLoaded(loaded)]) {
    assertClose(model.predict(tf.ones([1, 1])), values(specs[0], 1).mul(values(specs[1], 2)));
  }
});

test("only Keras 3's average pooling leaves out masked steps, and only while the mask reaches it", async () => {
  const pooled = async (version, ...between) => {
    const loaded = await load(sequenceFrom(version, input('x', 4, 1), layer('Masking', {name: 'm', mask_value: 0}),
                                           ...between, layer('GlobalAveragePooling1D', {name: 'pool'})));
    const x = tf.tensor([2, 4, 0, 0], [1, 4, 1]);
    return [loaded, await savedAndLoaded(loaded)].map((model) => model.predict(x).dataSync()[0]);
  };
  assert.deepEqual(await pooled('3.8.0'), [3, 3]);
  assert.deepEqual(await pooled('3.8.0', layer('Activation', {name: 'a', activation: 'relu'})), [3, 3]);
  assert.deepEqual(await pooled('3.8.0', layer('MaxPooling1D', {name: 'a', pool_size: 1})), [1.5, 1.5]);
  assert.deepEqual(await pooled('2.15.0'), [1.5, 1.5]);
});

test("Keras 2's Resizing computes what TF.js's layer does when it is called by itself", async () => {
  const x = values({shape: [2, 3, 5, 1]}, 1);
  for (const crops of [false, true]) {
    const resizing = layer('Resizing', {name: 'r', height: 2, width: 2, crop_to_aspect_ratio: crops});
    const model = await load(sequenceFrom('2.15.0', input('x', 3, 5, 1), resizing));
    assertClose(model.predict(x), tf.layers.resizing({height: 2, width: 2, cropToAspectRatio: crops}).apply(x));
  }
});

test('Keras 2 arithmetic, whose nodes lack the outer list', async () => {
  const model = await load(functional([
    input('x', 2),
    layer('TFOpLambda', {name: 'a', function: 'math.multiply'}, [['x', 0, 0, {y: [2, 3], name: null}]]),
    layer('TFOpLambda', {name: 'b', function: 'math.subtract'}, [['_CONSTANT_VALUE', -1, 1, {y: ['a', 0, 0]}]]),
    layer('TFOpLambda', {name: 'c', function: '__operators__.add'}, [['b', 0, 0, {y: ['x', 0, 0]}]]),
  ]));
  assertClose(model.predict(tf.tensor([[1, 2]])), [0, -3]);
});

test('layers that do not connect are refused, where stock TF.js loops forever', async () => {
  await assert.rejects(load(functional([input('x', 1), relu('a', ['nowhere', 0, 0])])), /'nowhere' that it lacks/);
  await assert.rejects(load(functional([input('x', 1), relu('a', ['x', 3, 0])])), /node 3 of layer 'x'/);
  await assert.rejects(load(functional([input('x', 1), relu('a', ['b', 0, 0]), relu('b', ['a', 0, 0])])),
                       /depends on its own output/);
  const shared = (...calls) => functional([input('x', 1), layer('ReLU', {name: 'a'}, calls)]);
  await assert.rejects(load(shared([['a', 1, 0]], [['x', 0, 0]])), /depends on its own output/);
  await assert.rejects(load(shared([['x', 0, 0]], [])), /called without inputs/);
  await assert.rejects(load({node: []}), /is this a graph model/);
});

test('a reset-after GRU and a grouped convolution train', async () => {
  const model = await load(layer('Sequential', {layers: [
    input('x', 4, 2),
    layer('Conv1D', {name: 'conv', filters: 2, kernel_size: [2], groups: 2, use_bias: false}),
    layer('GRU', {name: 'gru', units: 1, reset_after: true, recurrent_activation: 'sigmoid', dropout: 0.1}),
  ]}), [
    {name: 'conv/kernel', shape: [2, 1, 2]}, {name: 'gru/kernel', shape: [2, 3]},
    {name: 'gru/recurrent_kernel', shape: [1, 3]}, {name: 'gru/bias', shape: [2, 3]},
  ].map((spec) => ({...spec, dtype: 'float32'})));
  model.compile({optimizer: tf.train.adam(0.05), loss: 'meanSquaredError'});
  const {history} = await model.fit(values({shape: [8, 4, 2]}, 1), tf.fill([8, 1], 0.7), {epochs: 30, verbose: 0});
  assert.ok(history.loss.at(-1) < history.loss[0] / 10, String(history.loss));
});
