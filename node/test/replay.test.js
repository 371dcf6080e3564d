// Capture and replay must be invisible: the same results, errors and tensor counts as calling the model.
'use strict';
const assert = require('node:assert/strict');
const {describe, test} = require('node:test');

const tf = require('../..');
const {runInProcess} = require('./support/fixtures');
const {assertClose, countKernelCalls, noise} = require('./support/tensors');

const CALLS = 4;

/** Checks a few calls on new inputs against `expected`, and returns whether the last one was a replay. */
function isReplayed(call, expected, shape) {
  let kernelCalls;
  for (let i = 0; i < CALLS; i++) {
    const x = noise(shape);
    const before = tf.memory().numTensors;
    let y;
    kernelCalls = countKernelCalls(() => y = call(x));
    assert.equal(tf.memory().numTensors, before + 1);
    assertClose(y, expected(x));
  }
  return kernelCalls === 0;
}

/** x [?, 3] times w, then the given nodes. */
function graphModel(...nodes) {
  const dim = [{size: -1}, {size: 3}];
  const node = [
    {name: 'x', op: 'Placeholder', attr: {dtype: {type: 'DT_FLOAT'}, shape: {shape: {dim}}}},
    {name: 'w', op: 'Const', attr: {dtype: {type: 'DT_FLOAT'}}},
    {name: 'product', op: 'MatMul', input: ['x', 'w']},
    ...nodes,
  ];
  return tf.loadGraphModelSync(tf.io.fromMemorySync({
    modelTopology: {node, versions: {}},
    weightSpecs: [{name: 'w', shape: [3, 2], dtype: 'float32'}],
    weightData: noise([3, 2]).dataSync().buffer,
  }));
}

describe('a graph model', () => {
  const tanh = {name: 'y', op: 'Tanh', input: ['product']};
  const productOf = (model, x) => x.matMul(model.weights.w[0]);

  test('replays for each shape, form of input and choice of outputs', () => {
    const model = graphModel(tanh);
    const expected = (x) => productOf(model, x).tanh();
    assert.ok(isReplayed((x) => model.predict(x), expected, [2, 3]));
    assert.ok(isReplayed((x) => model.execute([x]), expected, [500, 3]));
    assert.ok(isReplayed((x) => model.execute({x}, 'product'), (x) => productOf(model, x), [2, 3]));
    assert.ok(isReplayed((product) => model.execute({product}, 'y'), tf.tanh, [2, 3]));
    assert.throws(() => model.execute(noise([2, 4])), /must be \[-1,3\]/);
    assert.throws(() => model.execute(noise([2, 3]).toInt()), /dtype/);
  });

  test('follows swapped weights, and refuses disposed ones', () => {
    const model = graphModel(tanh);
    const check = () => isReplayed((x) => model.execute(x), (x) => productOf(model, x).tanh(), [2, 3]);
    assert.ok(check());
    model.weights.w = [tf.variable(noise([3, 2]))];
    assert.ok(check());
    tf.tidy(() => model.weights.w[0].assign(noise([3, 2])));
    assert.ok(check());
    model.dispose();
    assert.throws(() => model.execute(noise([2, 3])), /disposed/);
  });

  test('leaves an input or weight that it returns alive', () => {
    const model = graphModel(tanh);
    for (let i = 0; i < CALLS; i++) {
      const x = noise([2, 3]);
      const [sameX, sameW] = model.execute(x, ['x', 'w']);
      assertClose(sameX, x);
      assertClose(sameW, model.weights.w[0]);
    }
  });

  test('calls a custom op every time', (t) => {
    let offset = 0;
    tf.registerOp('AddCount', ({inputs}) => inputs[0].add(++offset));
    t.after(() => tf.deregisterOp('AddCount'));
    const model = graphModel({name: 'y', op: 'AddCount', input: ['product']});
    assert.ok(!isReplayed((x) => model.execute(x), (x) => productOf(model, x).add(offset), [2, 3]));
  });

  test('draws new random numbers every time', () => {
    const model = graphModel(
        {name: 'shape', op: 'Shape', input: ['product']},
        {name: 'y', op: 'RandomUniform', input: ['shape'], attr: {T: {type: 'DT_FLOAT'}}});
    const draws = Array.from({length: CALLS}, () => String(model.execute(tf.ones([2, 3])).dataSync()));
    assert.equal(new Set(draws).size, CALLS);
  });

  test('gives concurrent calls their own answers', async () => {
    const model = graphModel(tanh);
    await Promise.all(Array.from({length: 20}, async () => {
      const x = noise([30_000, 3]);
      const values = await (await model.executeAsync(x)).data();
      assertClose(tf.tensor(values, [30_000, 2]), productOf(model, x).tanh());
    }));
  });

  test('is seen op by op by a tape and by the profiler', async () => {
    const model = graphModel(tanh);
    const x = noise([2, 3]);
    model.execute(x);
    assertClose(tf.grad((x) => model.execute(x))(x), tf.grad((x) => productOf(model, x).tanh())(x));
    assert.ok((await tf.profile(() => model.execute(x))).kernelNames.includes('Tanh'));
  });
});

describe('a layers model', () => {
  const dense = () => tf.layers.dense({inputShape: [3], units: 2, activation: 'tanh'});
  const check = (model, shape = [4, 3]) => isReplayed((x) => model.predict(x), (x) => model.apply(x), shape);

  test('replays, and follows setWeights and fit', async () => {
    const model = tf.sequential({layers: [dense(), tf.layers.batchNormalization(), tf.layers.dropout({rate: 0.5})]});
    assert.ok(check(model));
    model.setWeights(model.getWeights().map((weight) => noise(weight.shape, 0.5, 1)));
    assert.ok(check(model));
    model.compile({optimizer: 'adam', loss: 'meanSquaredError'});
    await model.fit(noise([8, 3]), noise([8, 2]), {verbose: 0});
    assert.ok(check(model));
  });

  test('predicts several batches and outputs', () => {
    const input = tf.input({shape: [3]});
    const model = tf.model({inputs: input, outputs: [dense().apply(input), dense().apply(input)]});
    const x = noise([70, 3]);
    const expected = model.apply(x);
    model.predict(x).forEach((y, i) => assertClose(y, expected[i]));
  });

  test('follows weights that change before every call', () => {
    const model = tf.sequential({layers: [dense()]});
    const x = noise([1, 3]);
    for (let i = 0; i < 20; i++) {
      model.setWeights([noise([3, 2]), noise([2])]);
      assertClose(model.predict(x), model.apply(x));
    }
    model.setWeights([noise([3, 2]), noise([2])]);
    assert.equal(countKernelCalls(() => model.predict(x)), 0);
  });

  test('follows a changed activation, a call hook and an added loss', () => {
    const model = tf.sequential({layers: [dense()]});
    assert.ok(check(model));
    model.layers[0].activation = tf.layers.dense({units: 1, activation: 'relu'}).activation;
    assert.ok(check(model));
    model.layers[0].setCallHook(() => {});
    assert.ok(!check(model));
    model.layers[0].clearCallHook();
    assert.ok(check(model));
    model.layers[0].addLoss(() => tf.scalar(1));
    assert.ok(!check(model));
  });

  test('calls a custom layer every time, however deep it lies', () => {
    class Scale extends tf.layers.Layer {
      static className = 'Scale';
      factor = 1;
      call(inputs) {
        return tf.mul([inputs].flat()[0], this.factor);
      }
    }
    const layer = new Scale({});
    const inner = tf.sequential({layers: [tf.layers.timeDistributed({inputShape: [2, 3], layer})]});
    const model = tf.sequential({layers: [inner]});
    for (; layer.factor < CALLS; layer.factor++) {
      assertClose(model.predict(tf.ones([1, 2, 3])), tf.fill([1, 2, 3], layer.factor));
    }
  });

  test('advances a stateful layer', () => {
    const model = tf.sequential({layers: [tf.layers.simpleRNN({
      batchInputShape: [1, 1, 1], units: 1, stateful: true, activation: 'linear', kernelInitializer: 'ones',
      recurrentInitializer: 'ones',
    })]});
    for (let i = 1; i <= CALLS; i++) assertClose(model.predict(tf.ones([1, 1, 1])), i);
  });

  test('replays a recurrent layer without state', () => {
    assert.ok(check(tf.sequential({layers: [tf.layers.lstm({inputShape: [5, 3], units: 4})]}), [2, 5, 3]));
  });

  test('frees its recordings when it is disposed', () => {
    const inUse = () => tf.pentad.memoryUsage().bytesInUse;
    tf.pentad.synchronize();
    const before = inUse();
    const model = tf.sequential({layers: [tf.layers.dense({inputShape: [1000], units: 1000})]});
    tf.tidy(() => void model.predict(tf.ones([2, 1000])).dataSync());
    model.dispose();
    assert.ok(inUse() - before < 1e6);
  });
});

describe('compile', () => {
  test('replays, and keeps the form of the result', () => {
    const f = (x) => x.square().sum(1);
    assert.ok(isReplayed(tf.pentad.compile(f), f, [2, 3]));
    const pair = tf.pentad.compile((a, b) => ({total: a.add(b), first: a}));
    for (let i = 0; i < CALLS; i++) {
      const {total, first} = pair(tf.scalar(i), tf.scalar(10));
      assertClose(tf.stack([total, first]), [10 + i, i]);
    }
  });

  test('tells apart arguments that were once the same tensor', () => {
    const difference = tf.pentad.compile(tf.sub);
    const [x, y] = [noise([3]), noise([3])];
    difference(x, x);
    assertClose(difference(x, y), x.sub(y));
  });

  test('follows a variable that it reads in JavaScript', () => {
    const power = tf.variable(tf.scalar(2));
    const f = (x) => x.pow(power.dataSync()[0]);
    const compiled = tf.pentad.compile(f);
    assert.ok(isReplayed(compiled, f, [3]));
    power.assign(tf.scalar(3));
    assert.ok(isReplayed(compiled, f, [3]));
  });

  test('does not replay a function that branches on its argument', () => {
    const f = (x) => (x.sum().dataSync()[0] > 0 ? x.exp() : x.neg());
    assert.ok(!isReplayed(tf.pentad.compile(f), f, [3]));
  });

  test('replays assignments, and sees those made between calls', () => {
    const [count, previous] = [0, 0].map((value) => tf.variable(tf.scalar(value)));
    const step = tf.pentad.compile((x) => {
      previous.assign(count);
      count.assign(count.add(1));
      return x.mul(count);
    });
    assert.ok(isReplayed(step, (x) => x.mul(count), [3]));
    assertClose(tf.stack([previous, count]), [CALLS - 1, CALLS]);
    count.assign(tf.scalar(10));
    assertClose(step(tf.ones([3])), [11, 11, 11]);
  });

  test('keeps variables whole when the function throws', () => {
    const count = tf.variable(tf.scalar(0));
    const step = tf.pentad.compile((x) => {
      count.assign(count.add(x.reshape([])));
      return count;
    });
    for (let i = 0; i < CALLS; i++) step(tf.ones([1]));
    assert.throws(() => step(tf.ones([2])), /Size\(2\)/);
    assertClose(step(tf.ones([1])), CALLS + 1);
  });

  test('draws a new dropout mask on each replay', () => {
    const drop = tf.pentad.compile((x) => tf.dropout(x, 0.5));
    const x = tf.ones([1000]);
    const masks = Array.from({length: 8}, () => drop(x));
    assert.equal(new Set(masks.map((mask) => String(mask.dataSync()))).size, masks.length);
    assertClose(tf.stack(masks).mean(), 1, 0.1);
    assert.equal(countKernelCalls(() => drop(x)), 1);
  });

  test('passes on errors, and leaks nothing', () => {
    const x = noise([3]);
    const before = tf.memory().numTensors;
    assert.throws(() => tf.pentad.compile((x) => x.exp().reshape([2]))(x), /Size\(3\)/);
    assert.throws(() => tf.pentad.compile(() => 7)(x), /compile: the function must return a tensor/);
    assert.equal(tf.memory().numTensors, before);
    assertClose(x.add(0), x);
  });

  test('stays right across more shapes than it keeps recordings for', () => {
    const total = tf.pentad.compile((x) => x.sum());
    for (let i = 0; i < 100; i++) assertClose(total(tf.ones([1 + i % 40])), 1 + i % 40);
  });
});

describe('weights and kept tensors', () => {
  test('a frozen copy that shares its values with a trained variable is not left stale', () => {
    const online = tf.variable(tf.zeros([300]));
    const target = tf.variable(online.clone(), false);
    const step = tf.pentad.compile((x) => {
      online.assign(online.add(x));
      return target.add(x).mean();
    });
    let copied = 0;
    for (let i = 1; i <= 30; i++) {
      assert.equal(step(tf.ones([300])).arraySync(), copied + 1);
      if (i % 7 === 0) {
        target.assign(online);
        copied = i;
      }
    }
  });

  test('a function that keeps a tensor in place of another is called every time', () => {
    let state = tf.scalar(0);
    const step = tf.pentad.compile((x) => {
      const old = state;
      state = tf.keep(old.add(1));
      old.dispose();
      return x.add(state);
    });
    assert.deepEqual([1, 2, 3, 4].map(() => step(tf.zeros([300])).dataSync()[0]), [1, 2, 3, 4]);
  });

  test('recordings let go of weights that have been replaced', () => {
    const model = tf.sequential({layers: [tf.layers.dense({inputShape: [1000], units: 1000, useBias: false})]});
    const swapAndPredict = (batch) => tf.tidy(() => {
      model.setWeights([tf.fill([1000, 1000], batch)]);
      const x = tf.ones([batch, 1000]);
      for (let call = 0; call < 3; call++) assert.equal(model.predict(x).dataSync()[0], 1000 * batch);
    });
    swapAndPredict(3);
    const before = tf.memory().bytesInUse;
    for (let batch = 4; batch < 10; batch++) swapAndPredict(batch);
    assert.ok(tf.memory().bytesInUse - before < 4e6);
    model.dispose();
  });
});

describe('a batch with an index out of range', () => {
  const tokens = (token) => tf.fill([40, 10], token);
  const weightsOf = (model) => model.getWeights().map((weight) => weight.arraySync());
  const embedding = (settings) => tf.layers.embedding({inputDim: 100, outputDim: 8, ...settings});

  for (const goodSteps of [0, 1, 2, 5]) {
    test(`is refused after ${goodSteps} training steps, and the model lives on`, async () => {
      const layers = [embedding({inputLength: 10}), tf.layers.flatten(), tf.layers.dense({units: 1})];
      const model = tf.sequential({layers});
      model.compile({optimizer: 'adam', loss: 'meanSquaredError'});
      const labels = tf.ones([40, 1]);
      for (let step = 0; step < goodSteps; step++) await model.trainOnBatch(tokens(3), labels);
      const before = weightsOf(model);
      await assert.rejects(model.trainOnBatch(tokens(100), labels), /100 is not in \[0, 99\]/);
      await assert.rejects(model.fit(tokens(100), labels, {verbose: 0}), /100 is not in \[0, 99\]/);
      assert.deepEqual(weightsOf(model), before);
      assert.ok(Number.isFinite(await model.trainOnBatch(tokens(3), labels)));
      assert.notDeepEqual(weightsOf(model), before);
    });
  }

  test('is found by the read of the loss, so a replayed step does not wait', async () => {
    const model = tf.sequential({layers: [embedding({inputLength: 10}), tf.layers.flatten()]});
    model.compile({optimizer: 'sgd', loss: 'meanSquaredError'});
    const batch = [tokens(3), tf.ones([40, 80])];
    for (let step = 0; step < 3; step++) await model.trainOnBatch(...batch);
    const [badLoss] = model.model.makeTrainFunction()([tokens(100), batch[1]]);
    await assert.rejects(badLoss.data(), /100 is not in/);
  });

  test('spares the variables of a TF.js that loaded first', async () => {
    const {stdout} = await runInProcess((root) => {
      require(`${root}/node_modules/@tensorflow/tfjs-core/dist/tf-core.js`);
      const pentad = require(root);
      const table = pentad.variable(pentad.ones([300]));
      const failing = pentad.gather(table, pentad.fill([300], 300, 'int32'));
      require('node:assert').throws(() => table.assign(failing), /300 is not in/);
      console.log(Object.getPrototypeOf(table) === pentad.Variable.prototype, pentad.sum(table).arraySync());
    });
    assert.equal(stdout, 'false 300\n');
  });

  test('makes minimize throw, with the variable as it was', () => {
    const table = tf.variable(tf.ones([100, 8]));
    const minimize = (token) => tf.train.sgd(1).minimize(() => tf.gather(table, tokens(token).toInt()).sum());
    assert.throws(() => minimize(100), /gather.*100 is not in/);
    assert.equal(table.sum().arraySync(), 800);
  });

  test('leaves a stateful layer its state', () => {
    const rnn = tf.layers.simpleRNN({units: 4, stateful: true});
    const model = tf.sequential({layers: [embedding({batchInputShape: [40, 10]}), rnn]});
    model.predict(tokens(3), {batchSize: 40});
    const before = rnn.states[0].arraySync();
    assert.throws(() => model.predict(tokens(100), {batchSize: 40}), /100 is not in/);
    assert.deepEqual(rnn.states[0].arraySync(), before);
  });
});
