'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const tf = require('../..');
const {runInProcess} = require('./support/fixtures');
const {assertClose} = require('./support/tensors');

const text = (value) => ({s: Buffer.from(value).toString('base64')});
const ints = (...list) => ({list: {i: list.map(String)}});
const ramp = (...shape) => tf.range(0, tf.util.sizeFromShape(shape)).sin().reshape(shape);
const FLOAT = {dtype: {type: 'DT_FLOAT'}};

async function load(nodes, weights = {}) {
  const constants = Object.keys(weights).map((name) => ({name, op: 'Const', attr: FLOAT}));
  const {data, specs} = await tf.io.encodeWeights(weights);
  const modelTopology = {versions: {}, node: [{name: 'x', op: 'Placeholder', attr: FLOAT}, ...constants, ...nodes]};
  return tf.loadGraphModel(tf.io.fromMemory({modelTopology, weightSpecs: specs, weightData: data}));
}

test('channels-first ops match channels-last ones, and are saved as they were loaded', async () => {
  const [x, filter, bias] = [ramp(1, 6, 9, 2), ramp(2, 2, 2, 3), ramp(3)];
  const common = {data_format: text('NCHW'), padding: text('VALID')};
  const model = await load([
    {name: 'a', op: 'Conv2D', input: ['x', 'filter'],
     attr: {...common, strides: ints(1, 1, 1, 2), dilations: ints(1, 1, 1, 1)}},
    {name: 'b', op: 'BiasAdd', input: ['a', 'bias'], attr: common},
    {name: 'c', op: 'MaxPool', input: ['b'], attr: {...common, ksize: ints(1, 1, 3, 2), strides: ints(1, 1, 2, 1)}},
  ], {filter, bias});
  const expected = tf.conv2d(x, filter, [1, 2], 'valid').add(bias).maxPool([3, 2], [2, 1], 'valid');
  assertClose(model.predict(x.transpose([0, 3, 1, 2])), expected.transpose([0, 3, 1, 2]));

  const saved = await model.save(tf.io.withSaveHandler(async (artifacts) => artifacts));
  assert.deepEqual(saved.modelTopology.node.slice(3).map(({op}) => op), ['Conv2D', 'BiasAdd', 'MaxPool']);
});

test('a convolution whose filter is shallower than its input is grouped', async () => {
  const [x, wide, narrow, bias] = [ramp(1, 4, 4, 2), ramp(1, 1, 2, 4), ramp(2, 2, 2, 6), ramp(6)];
  const attr = {padding: text('SAME'), strides: ints(1, 1, 1, 1), dilations: ints(1, 1, 1, 1)};
  const model = await load([
    {name: 'a', op: 'Conv2D', input: ['x', 'wide'], attr},
    {name: 'b', op: 'Relu', input: ['a']},
    {name: 'c', op: '_FusedConv2D', input: ['b', 'narrow', 'bias'],
     attr: {...attr, fused_ops: {list: {s: [text('BiasAdd').s, text('Relu').s]}}}},
  ], {wide, narrow, bias});
  const halves = tf.conv2d(x, wide, 1, 'same').relu().split(2, 3);
  const parts = narrow.split(2, 3).map((share, i) => tf.conv2d(halves[i], share, 1, 'same'));
  assertClose(model.predict(x), tf.concat(parts, 3).add(bias).relu());
});

test('Assert is checked on every run', async () => {
  const model = await load([
    {name: 'isPositive', op: 'Greater', input: ['x', 'zero']},
    {name: 'guard', op: 'Assert', input: ['isPositive', 'x']},
    {name: 'y', op: 'Neg', input: ['x', '^guard']},
  ], {zero: tf.scalar(0)});
  for (const value of [1, 2, 3]) assert.equal(model.execute(tf.scalar(value), 'y').arraySync(), -value);
  assert.throws(() => model.execute(tf.scalar(-7), 'y'), /Assert: .*-7/);
});

test('an op may give back the tensor that it got', async (t) => {
  tf.registerOp('Pass', ({inputs: [x]}) => x);
  t.after(() => tf.deregisterOp('Pass'));
  for (const [op, ...settings] of [['EnsureShape', 'shape'], ['PlaceholderWithDefault'], ['Pass']]) {
    const model = await load([
      {name: 'a', op: 'Neg', input: ['x']},
      {name: 'b', op, input: ['a', ...settings]},
      {name: 'c', op: 'Square', input: ['b']},
      {name: 'd', op: 'Where', input: ['c']},
    ], {shape: tf.tensor([2], [1], 'int32')});
    const x = tf.tensor([2, 3]);
    const before = tf.memory().numTensors;
    assertClose(model.execute({x}, 'c'), [4, 9]);
    assertClose((await model.executeAsync({x}, ['b', 'd']))[0], [-2, -3]);
    assert.equal(tf.memory().numTensors, before + 3);
  }
});

test('ops that tfjs-converter lacks', async () => {
  const cases = [
    ['BatchMatMulV3', [[1, 2]], [[3], [4]], [[11]]],
    ['CheckNumerics', [1], undefined, [1]],
    ['Erfc', [0, 9], undefined, [1, 0]],
    ['Inv', [4], undefined, [0.25]],
    ['L2Loss', [1, 3], undefined, 5],
    ['MulNoNan', [Infinity, 2], [0, 3], [0, 6]],
    ['PreventGradient', [1], undefined, [1]],
    ['Rint', [2.5, -1.6], undefined, [2, -2]],
    ['Softsign', [-3], undefined, [-0.75]],
    ['Xdivy', [0, 1], [0, 2], [0, 0.5]],
    ['Xlogy', [0, 2], [0, Math.E], [0, 2]],
  ];
  for (const [op, x, y, expected] of cases) {
    const model = await load([{name: 'z', op, input: y ? ['x', 'y'] : ['x']}], y && {y: tf.tensor(y)});
    assertClose(model.predict(tf.tensor(x)), tf.tensor(expected));
  }
});

test('Erfc keeps its digits far into the tail', async () => {
  const cases = new Map([
    [-Infinity, 2], [-1, 1.842700793], [0, 1], [0.5, 0.4795001222], [3, 2.209049700e-5], [4, 1.541725790e-8],
    [5, 1.537459794e-12], [9, 4.137031747e-37],
  ]);
  const model = await load([{name: 'y', op: 'Erfc', input: ['x']}]);
  const values = model.predict(tf.tensor([...cases.keys()])).arraySync();
  [...cases].forEach(([x, y], i) => assert.ok(Math.abs(values[i] / y - 1) < 1e-5, `erfc(${x}) is ${values[i]}`));
  assert.deepEqual(model.predict(tf.tensor([Infinity, NaN])).arraySync(), [0, NaN]);
  assertClose(tf.grad((x) => model.predict(x))(tf.scalar(0)), -2 / Math.sqrt(Math.PI), 1e-4);
});

test('a model that has run follows a program that replaces or removes an op that Pentad supplies', async () => {
  // Pentad's ops cannot be put back, so this needs a process of its own.
  const {stdout} = await runInProcess(async (root) => {
    const pentad = require(root);
    const {GraphBuilder} = require(`${root}/tests/models/support/graphs`);
    const x = pentad.tensor([1]);
    const edits = {
      Softsign: () => pentad.registerOp('Softsign', ({inputs}) => inputs[0].mul(7)),
      Inv: () => pentad.deregisterOp('Inv'),
    };
    for (const [op, edit] of Object.entries(edits)) {
      const g = new GraphBuilder();
      const y = [op, ...new Array(6).fill('Neg')].reduce((input, each) => g.op(each, [input]), g.feed(x));
      const model = await pentad.loadGraphModel(pentad.io.fromMemory(await g.toArtifacts([y, g.op('Where', [y])])));
      const calls = [async () => model.execute(x, y), async () => (await model.executeAsync(x))[0]];
      const outcomeOf = (call) => call().then((result) => result.dataSync()[0], () => 'refused');
      for (let round = 0; round < 3; round++) await Promise.all(calls.map(outcomeOf));
      edit();
      console.log(op, ...await Promise.all(calls.map(outcomeOf)));
    }
  });
  assert.equal(stdout, 'Softsign 7 7\nInv refused refused\n');
});

test('each form of non-max suppression runs in a graph, and leaks nothing', async () => {
  const boxes = tf.tensor2d([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 10, 1, 11], [0, 20, 1, 21]]);
  const settings = {
    scores: tf.tensor1d([0.9, 0.8, 0.95, 0.1]), count: tf.scalar(4, 'int32'), overlap: tf.scalar(0.5),
    score: tf.scalar(0.2), sigma: tf.scalar(0),
  };
  const cases = [['V2', 3, [2, 0, 3]], ['V3', 4, [2, 0]], ['V4', 4, [2, 0, 0, 0]], ['V5', 5, [2, 0]]];
  for (const [version, settingCount, expected] of cases) {
    const input = ['x', ...Object.keys(settings).slice(0, settingCount)];
    const attr = version === 'V4' ? {pad_to_max_output_size: {b: true}} : {};
    const model = await load([{name: 'kept', op: `NonMaxSuppression${version}`, input, attr}], settings);
    const before = tf.memory().numTensors;
    const kept = await model.executeAsync(boxes, 'kept');
    assert.deepEqual(kept.arraySync(), expected);
    kept.dispose();
    assert.equal(tf.memory().numTensors, before);
  }
});
