// No call from JavaScript crashes the process, hangs it or reaches another tensor's values.
'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const tf = require('../..');
const {GraphBuilder} = require('../../tests/models/support/graphs');
const {run, scriptOf} = require('./support/fixtures');
const {assertClose, ints} = require('./support/tensors');

const runKernel = (...call) => tf.engine().runKernel(...call);

test('generated bad calls return or throw', async () => {
  const {stdout} = await run(process.execPath, [require.resolve('./hostile/run'), '--calls', '10000']);
  const {accepted, refused} = JSON.parse(stdout);
  assert.ok(accepted > 1000 && refused > 1000, stdout);
});

test('a size past the limit is refused, and never taken for a smaller one', () => {
  const x = tf.ones([1]);
  for (const size of [2 ** 31, 2 ** 32 + 1, 2 ** 53]) {
    const calls = [
      () => tf.fill([size], 1), () => tf.tile(x, [size]), () => tf.linspace(0, 1, size), () => tf.ones([size]),
      () => tf.oneHot(ints([0]), size), () => tf.pad(x, [[size, 0]]), () => tf.zeros([0]).reshape([0, size]),
      () => tf.randomNormal([size]), () => tf.tensor([], [size, 0]),
    ];
    for (const call of calls) assert.throws(call, /limit|at most|from \d+ to/, `${call} with ${size}`);
  }
  assert.throws(() => x.reshape(new Array(33).fill(1)), /reshape: rank 33 is past the limit/);
  assert.throws(() => runKernel('Cumsum', {x}, {axis: 2 ** 32}), /Cumsum: axis must hold small whole numbers/);
  assert.throws(() => tf.tile(x, [NaN]), /Tile: reps cannot be NaN/);
});

test('an attribute that is not made of numbers is refused, and one that a kernel does not use is ignored', () => {
  const x = tf.ones([2]);
  const cycle = [];
  cycle.push(cycle);
  for (const axis of [tf.scalar(0), [tf.scalar(0)], {}, {length: 1e12}, new Array(2 ** 32 - 1), cycle]) {
    assert.throws(() => runKernel('Sum', {x}, {axis}), /Sum: axis must be a list of numbers/);
    assertClose(runKernel('Neg', {x}, {axis}), [-1, -1]);
  }
  assertClose(tf.pad(x, [Int32Array.of(1, 0)]), [0, 1, 1]);
  assert.throws(() => tf.engine().makeTensor([], {length: 1, 0: 0}), /tensor: the shape must be a list/);
  assert.throws(() => tf.tensor(cycle), /tensor: the values are nested past the limit/);
  for (let i = 0; i < 3000; i++) assertClose(runKernel('Tile', {x}, {[`unused${i}`]: 1, reps: 1}), x);
});

test('a getter that computes cannot change the call that reads it', async () => {
  const x = tf.tensor([1, 2]);
  const png = await tf.node.encodePng(tf.ones([1, 1, 1], 'int32'));
  for (const meddle of [() => x.add(1), () => x.dataSync(), () => tf.node.decodePng(png)]) {
    const attrs = Object.defineProperty({}, 'reps', {enumerable: true, get: () => meddle() && [2]});
    assert.throws(() => runKernel('Tile', {x}, attrs), /Tile: a getter used tensors/);
  }
  assertClose(tf.engine().makeTensor([3, {valueOf: () => x.dataSync()[1]}], [2], 'float32'), [3, 2]);
});

test('a deep copy of a tensor can neither free nor read the values of another', () => {
  const copyOf = (object, changes) => Object.assign(Object.create(Object.getPrototypeOf(object)), object, changes);
  const original = tf.tensor([1, 2]);
  const [first, second] = [0, 1].map(() => copyOf(original, {dataId: copyOf(original.dataId)}));
  first.dispose();
  assertClose(original, [1, 2]);
  original.dispose();
  const successor = tf.tensor([3, 4]);
  assert.throws(() => second.dataSync(), /disposed/);
  assertClose(successor, [3, 4]);
});

test('images are decoded from shared buffers, and refused from detached ones', async () => {
  const png = await tf.node.encodePng(tf.fill([1, 1, 1], 9, 'int32'));
  const shared = new Uint8Array(new SharedArrayBuffer(png.length));
  shared.set(png);
  assertClose(tf.node.decodeImage(shared), 9);
  const decoding = tf.node.decodeImageAsync(png);
  structuredClone(png.buffer, {transfer: [png.buffer]});
  assertClose(await decoding, 9);
  assert.throws(() => tf.node.decodeImage(png), /decodeImage/);
});

test('an image that cannot be handed over rejects its promise', async (t) => {
  const decoding = tf.node.decodeImageAsync(await tf.node.encodePng(tf.ones([1, 1, 1], 'int32')));
  t.mock.method(tf.engine(), 'makeTensorFromTensorInfo', () => assert.fail('no room'));
  await assert.rejects(decoding, /no room/);
});

test('a result too large for the heap is an exception', async () => {
  const readAll = async (root) => {
    const pentad = require(root);
    const [rows, words] = [pentad.fill([4e6, 1], 1), pentad.fill([2e6], '')];
    const calls = [
      () => rows.arraySync(), () => rows.array(), () => rows.unstack(), () => words.dataSync(),
      () => pentad.split(pentad.zeros([0]), 4e6), () => pentad.fill([2e8], 1).arraySync(),
    ];
    const outcomes = await Promise.allSettled(calls.map(async (call) => call()));
    console.log(outcomes.map(({reason}) => reason.name).join());
  };
  const {stdout} = await run(process.execPath, ['--max-old-space-size=200', '-e', scriptOf(readAll)]);
  assert.equal(stdout.trim(), new Array(6).fill('RangeError').join());
});

test('a result is refused unless it fits beside what is in use, and garbage does not count', async () => {
  const readAll = async (root) => {
    const pentad = require(root);
    const lengthOf = (read) => Promise.resolve().then(read).then(({length}) => length, ({name}) => name);
    const [long, square, fitting] = [[14e6], [4000, 4000], [1000, 4000]].map((shape) => pentad.fill(shape, 0.5));
    const outcomes = [await lengthOf(() => long.arraySync()), await lengthOf(() => square.arraySync())];
    for (let i = 0; i < 4; i++) outcomes.push(await lengthOf(() => fitting.arraySync()));
    const together = await Promise.allSettled([fitting.array(), fitting.array(), fitting.array()]);
    outcomes.push(...together.map(({value, reason}) => value?.length ?? reason.name));
    console.log(outcomes.join(), require('node:vm').runInNewContext('typeof gc'));
  };
  const {stdout} = await run(process.execPath, ['--max-old-space-size=100', '-e', scriptOf(readAll)]);
  assert.equal(stdout, 'RangeError,RangeError,1000,1000,1000,1000,1000,RangeError,RangeError undefined\n');
});

test('a graph that loops or calls itself for ever is stopped before it fills the heap', async () => {
  const runEndlessly = async (root) => {
    const pentad = require(root);
    const graphs = require(`${root}/tests/models/support/graphs`);
    const {countTo} = require(`${root}/tests/models/support/loops`);
    const branches = {then_branch: {func: {name: 'self'}}, else_branch: {func: {name: 'self'}}};
    const callSelf = (g, x) => g.op('If', [g.op('Equal', [x, x]), x], branches);
    const recursion = (g, x) => {
      g.func('self', ['DT_FLOAT'], (f, value) => [callSelf(f, value)]);
      return callSelf(g, x);
    };
    const loop = (g, x) => countTo(g, 'loop', 0, 2e9, [x], (_, [value]) => [g.op('Neg', [value])])[0];
    for (const build of [loop, recursion]) {
      const g = new graphs.GraphBuilder();
      const artifacts = await g.toArtifacts([g.op('Identity', [build(g, g.feed(pentad.scalar(1)))])]);
      const model = await pentad.loadGraphModel(pentad.io.fromMemory(artifacts));
      await model.executeAsync(pentad.scalar(1)).catch(({message}) => console.log(message));
    }
  };
  const {stdout} = await run(process.execPath, ['--max-old-space-size=150', '-e', scriptOf(runEndlessly)]);
  assert.equal(stdout.match(/^executeAsync: out of memory/gm)?.length, 2, stdout);
});

test('a truncated normal with nothing between its bounds is refused, also in a graph', async () => {
  for (const settings of [[NaN], [Infinity], ['1'], [0, -1], [0, NaN], [0, Infinity]]) {
    assert.throws(() => tf.truncatedNormal([2], ...settings), /truncatedNormal: (mean|stdDev) must be a finite/);
  }
  const drawInGraph = async (stddev) => {
    const g = new GraphBuilder();
    const node = g.op('TruncatedNormal', [g.feed(ints([2]))], {dtype: 'DT_FLOAT', stddev: {f: stddev}, seed: 7});
    const model = await tf.loadGraphModel(tf.io.fromMemory(await g.toArtifacts([node])));
    return model.execute(ints([2]));
  };
  assertClose(await drawInGraph(3), tf.truncatedNormal([2], 0, 3, 'float32', 7));
  await assert.rejects(drawInGraph(-1), /stdDev must be a finite number, and not negative/);
});
