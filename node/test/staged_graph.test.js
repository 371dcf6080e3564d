// executeAsync replays the parts of a graph between its control flow, with the results of running each node.
'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const tf = require('../..');
const {GraphBuilder} = require('../../tests/models/support/graphs');
const {countTo} = require('../../tests/models/support/loops');
const {assertClose, ints, noise} = require('./support/tensors');

/** Enough nodes for a stage, one of them a Tanh that the tests count. */
function layers(g, x) {
  const weights = g.op('Neg', [g.constant(noise([4, 4]))]);
  let y = g.op('Tanh', [g.op('MatMul', [x, weights])]);
  for (const op of ['Abs', 'Sqrt', 'Neg', 'Exp']) y = g.op(op, [y]);
  return y;
}

async function modelOf(build) {
  const g = new GraphBuilder();
  const artifacts = await g.toArtifacts([build(g)].flat());
  return tf.loadGraphModel(tf.io.fromMemory(artifacts));
}

async function countTanhCalls(work) {
  const engine = tf.engine();
  const {runKernel} = engine;
  let count = 0;
  engine.runKernel = (name, ...rest) => {
    if (name === 'Tanh') count++;
    return runKernel.call(engine, name, ...rest);
  };
  await work().finally(() => engine.runKernel = runKernel);
  return count;
}

/** Checks each call against TF.js's own executor, and returns whether the last was replayed throughout. */
async function isReplayed(model, inputsFor, outputs) {
  let tanhCalls;
  for (let call = 0; call < 12; call++) {
    const inputs = inputsFor(call);
    const before = tf.memory().numTensors;
    let results, expected;
    tanhCalls = await countTanhCalls(async () => results = [await model.executeAsync(inputs, outputs)].flat());
    const kept = tf.memory().numTensors - before;
    // Nothing is replayed under the profiler.
    const plain = await tf.profile(async () => expected = [await model.executeAsync(inputs, outputs)].flat());
    assert.ok(plain.kernelNames.includes('Tanh'));
    assert.ok(kept <= plain.newTensors);
    results.forEach((result, i) => assertClose(result, expected[i]));
  }
  return tanhCalls === 0;
}

const rows = () => noise([3, 4]);

test('the parts before and after a dynamic shape are replayed', async () => {
  const model = await modelOf((g) => {
    const y = layers(g, g.feed(rows()));
    const chosen = g.op('Where', [g.feed(tf.tensor([true, false, true]))]);
    return g.op('Identity', [layers(g, g.op('GatherNd', [y, chosen]))]);
  });
  assert.ok(await isReplayed(model, (call) => [rows(), tf.tensor([true, call % 2 === 0, true])]));
});

test('only the branch that is taken runs', async () => {
  const model = await modelOf((g) => {
    const branch = g.op('Switch', [g.feed(rows()), g.feed(tf.scalar(true))]);
    return g.op('Identity', [g.op('Merge', [layers(g, branch), layers(g, `${branch}:1`)])]);
  });
  assert.ok(await isReplayed(model, (call) => [rows(), tf.scalar(call % 3 === 0)]));
});

test('the body of a loop is replayed, and may pass on a tensor list', async () => {
  const model = await modelOf((g) => {
    const floats = {element_dtype: 'DT_FLOAT'};
    const list = g.op('TensorListReserve', [[3, 4], 3], floats);
    const [, filled] = countTo(g, 'loop', 0, 3, [g.feed(rows()), list], (i, [x, items]) => {
      const y = layers(g, x);
      return [y, g.op('TensorListSetItem', [g.op('Identity', [items]), i, y], floats)];
    });
    return g.op('TensorListStack', [filled, [3, 4]], {...floats, num_elements: 3});
  });
  assert.ok(await isReplayed(model, () => [rows()]));
});

test('a part that reads a size from its input follows that size', async () => {
  const model = await modelOf((g) => {
    const y = layers(g, g.op('Slice', [g.feed(rows()), [0, 0], g.feed(ints([1, 4]))]));
    return g.op('Where', [g.op('Greater', [y, g.constant(tf.scalar(0.4))])]);
  });
  assert.ok(await isReplayed(model, (call) => [rows(), ints([1 + call % 2, 4])]));
});

const picked = (g, y) => g.op('GatherNd', [y, g.op('Where', [g.feed(tf.tensor([true, false, true]))])]);
const rowsAndMask = () => [rows(), tf.tensor([true, false, true])];

const AWKWARD_GRAPHS = {
  'a node without inputs': (g, x) => picked(g, layers(g, g.op('Neg', [x, `^${g.op('NoOp')}`]))),
  'a control input to a list of tensors, from outside a part': (g, x) => {
    const ready = g.op('NoOp', [`^${picked(g, x)}`]);
    return layers(g, g.op('AddN', [x, x, `^${ready}`]));
  },
  'a control input to a list of tensors, from inside a part': (g, x) => {
    const y = layers(g, x);
    const some = picked(g, y);
    return g.op('AddN', [some, some, `^${g.op('NoOp', [`^${y}`])}`]);
  },
  'a function that gives back its weight': (g, x) => {
    const branch = (name) => g.func(name, ['DT_FLOAT'], (f) => [f.constant(noise([3, 4]))]);
    const chosen = g.op('If', [g.constant(tf.scalar(true)), x], {then_branch: branch('a'), else_branch: branch('b')});
    return picked(g, layers(g, g.op('Add', [x, chosen])));
  },
  'ops that give back their input': (g, x) => {
    const checked = g.op('EnsureShape', [g.op('Neg', [x]), [3, 4]]);
    return picked(g, layers(g, g.op('PlaceholderWithDefault', [g.op('Neg', [checked])])));
  },
};

for (const [name, build] of Object.entries(AWKWARD_GRAPHS)) {
  test(`a graph with ${name} is replayed`, async () => {
    const model = await modelOf((g) => g.op('Identity', [build(g, g.feed(rows()))]));
    assert.ok(await isReplayed(model, rowsAndMask));
  });
}

test('a graph that fills its own hash table is replayed', async () => {
  const model = await modelOf((g) => {
    const table = g.op('HashTableV2', [], {key_dtype: 'DT_STRING', value_dtype: 'DT_FLOAT'});
    const keys = g.constant(tf.tensor(['a', 'b', 'c', 'd']));
    const filled = g.op('LookupTableImportV2', [table, keys, g.constant(noise([4]))]);
    const found = g.op('LookupTableFindV2', [table, keys, g.constant(tf.scalar(0)), `^${filled}`]);
    return g.op('Identity', [layers(g, g.op('Add', [g.feed(rows()), found]))]);
  });
  // The first call makes the table, whose tensors last as long as the model.
  await model.executeAsync(rows());
  assert.ok(await isReplayed(model, () => [rows()]));
});

test('Print prints on every call', async (t) => {
  const model = await modelOf((g) => {
    const x = g.feed(rows());
    return picked(g, layers(g, g.op('Print', [g.op('Neg', [x]), g.op('Shape', [x])], {message: 'printed'})));
  });
  t.mock.method(console, 'warn', () => {});
  const log = t.mock.method(console, 'log', () => {});
  for (let call = 0; call < 4; call++) await model.executeAsync(rowsAndMask());
  assert.equal(log.mock.calls.filter((call) => call.arguments[0] === 'printed').length, 4);
});

test('calls that overlap get their own answers, and a failed one harms no other', async () => {
  const model = await modelOf((g) => layers(g, picked(g, layers(g, g.feed(rows())))));
  const calls = Array.from({length: 8}, rowsAndMask);
  const expected = [];
  await tf.profile(async () => {
    for (const inputs of calls) expected.push(await model.executeAsync(inputs));
  });
  const failure = assert.rejects(model.executeAsync([noise([3, 5]), calls[0][1]]), /matMul/i);
  const results = await Promise.all(calls.map((inputs) => model.executeAsync(inputs)));
  await failure;
  results.forEach((result, i) => assertClose(result, expected[i]));
});

test('a call in which two nodes fail rejects once, and leaks nothing', async () => {
  const model = await modelOf((g) => {
    const y = layers(g, g.feed(rows()));
    const list = g.op('TensorListFromTensor', [y, [4]], {element_dtype: 'DT_FLOAT'});
    const failsLater = () => g.op('TensorListGetItem', [list, 7, [4]], {element_dtype: 'DT_FLOAT'});
    return g.op('AddN', [failsLater(), g.op('Reshape', [y, [5], `^${list}`]), failsLater()]);
  });
  const x = rows();
  const before = tf.memory().numTensors;
  for (let call = 0; call < 3; call++) await assert.rejects(model.executeAsync(x), /element 7|must match/);
  // An unhandled rejection would fail the test here.
  await new Promise(setImmediate);
  assert.equal(tf.memory().numTensors, before);
});

test('swapped weights, inner outputs and missing inputs behave as they do in TF.js', async () => {
  let inner;
  const model = await modelOf((g) => {
    inner = layers(g, layers(g, g.feed(rows())));
    return g.op('Where', [g.op('Greater', [layers(g, inner), g.feed(tf.scalar(0.4))])]);
  });
  const inputs = () => [rows(), tf.scalar(0.4)];
  const outputs = [inner, model.outputs[0].name];
  assert.ok(await isReplayed(model, inputs, outputs));
  for (const name of Object.keys(model.weights)) model.weights[name][0] = noise([4, 4]);
  const x = rows();
  const expected = model.execute({x00: x}, inner);
  assertClose((await model.executeAsync([x, tf.scalar(0.4)], outputs))[0], expected);
  await assert.rejects(model.executeAsync({x00: rows()}), /Consider providing the following inputs: \[x01\]/);
});
