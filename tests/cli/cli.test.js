// The pentad command, as a user runs it.
'use strict';
const assert = require('node:assert/strict');
const {spawnSync} = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const {before, test} = require('node:test');

const {GraphBuilder} = require('../models/support/graphs');
const {BUILD, ints, ROOT, scratchFolder, tf, writeModel} = require('../models/support/native');
const {decodeNpy, encodeNpy} = require('../models/support/npy');

const cwd = path.join(scratchFolder(), 'dossier à part');
const pentad = (...args) => spawnSync(path.join(BUILD, 'pentad'), args, {cwd, encoding: 'utf8'});
const read = (name) => fs.readFileSync(path.join(cwd, name));

function write(name, contents) {
  fs.mkdirSync(path.dirname(path.join(cwd, name)), {recursive: true});
  fs.writeFileSync(path.join(cwd, name), contents);
}

function succeed(...args) {
  const {status, stdout, stderr} = pentad(...args);
  assert.equal(status, 0, stderr);
  return stdout;
}

const report = (...args) => JSON.parse(succeed(...args, '--json'));

function assertFails(args, pattern) {
  const {status, stdout, stderr} = pentad(...args);
  assert.ok(status > 0);
  assert.equal(stdout, '');
  assert.match(stderr, pattern);
}

async function writeGraph(name, build) {
  const graph = new GraphBuilder();
  const input = (key, shape, dtype = 'DT_FLOAT') =>
    graph.op('Placeholder', [], {dtype, shape: {shape: {dim: shape.map((size) => ({size}))}}}, key);
  build(graph, input);
  writeModel(path.join(cwd, name), await graph.toArtifacts([]));
}

const float32 = (shape, values) => encodeNpy({dtype: 'float32', shape, values});

before(async () => {
  await writeGraph('sum', (g, input) => {
    const product = g.op('MatMul', [input('a', [-1, 2]), g.constant(tf.tensor([[1, 2, 3], [4, 5, 6]]))], {}, 'product');
    g.op('Add', [product, input('b', [1], 'DT_INT32')], {}, '../"total"');
  });
  await writeGraph('copy', (g, input) => g.op('Identity', [input('image', [1, -1, -1, 3])], {}, 'picture'));
  await writeGraph('small', (g, input) => g.op('Identity', [input('image', [1, 2, 2, 3])], {}, 'picture'));
  await writeGraph('odd', (g) => g.op('Twist', [g.op('Bend', [ints([1])])]));
  write('a.npy', float32([1, 2], [1, 0.1]));
  write('b.json', '\ufeff[\r\n1.0e1\r\n]');
  // Each row is one colour, so the rows of a half-size copy are the means of pairs.
  write('stripes.npy', float32([1, 4, 4, 3], [0, 0.4, 0.6, 1].flatMap((level) => Array(12).fill(level))));
});

test('run takes inputs by position or name, and prints a summary or JSON', () => {
  const expected = {outputs: {'../"total"': {dtype: 'float32', shape: [1, 3], data: [11.4, 12.5, 13.6]}}};
  assert.deepEqual(report('run', 'sum', 'a.npy', 'b.json'), expected);
  assert.deepEqual(report('run', 'sum/model.json', 'b=b.json', 'a.npy'), expected);
  assert.deepEqual(report('run', 'sum', '--fetch', 'product', 'a.npy').outputs.product.data, [1.4, 2.5, 3.6]);
  assert.match(succeed('run', 'sum', 'a.npy', 'b.json'),
               /float32 \[1,3\]\n.*11\.4 12\.5 13\.6\n.*largest: \[2\] 13\.6/);
});

test('run writes .npy inside the output folder, whatever the output is called', () => {
  const {written} = report('run', 'sum', 'a.npy', 'b.json', '--output', 'new/out');
  assert.deepEqual(written, ['new/out/____total_.npy']);
  assert.deepEqual(decodeNpy(read(written[0])).values, [11.4, 12.5, 13.6].map(Math.fround));
});

test('images are written, read, resized and scaled', () => {
  succeed('run', 'copy', 'stripes.npy', '-o', 'images');
  const rowsOf = (...args) => report('run', ...args).outputs.picture.data.filter((_, i) => i % 6 === 0);
  assert.deepEqual(rowsOf('copy', 'images/picture.png'), [0, 0, 0.4, 0.4, 0.6, 0.6, 1, 1]);
  assert.deepEqual(rowsOf('small', 'images/picture.png', '--resize', '--scale', '-255,255'), [-153, 153]);
  assertFails(['run', 'small', 'images/picture.png'], /picture\.png: .*needs 2x2 pixels.* has 4x4; --resize/);
});

test('a GIF gets the channels that the input has', async () => {
  // One red pixel.
  write('red.gif', Buffer.from('47494638396101000100800000ff00000000002c00000000010001000002024401003b', 'hex'));
  for (const pixel of [[76], [76, 255], [255, 0, 0], [255, 0, 0, 255]]) {
    await writeGraph('depth', (g, input) =>
      g.op('Identity', [input('x', [1, 1, 1, pixel.length], 'DT_INT32')], {}, 'y'));
    assert.deepEqual(report('run', 'depth', 'red.gif').outputs.y.data, pixel);
  }
});

test('a float image made from integer pixels is written in their range, or in 0 to 1', async () => {
  write('grey.json', JSON.stringify(tf.fill([2, 2, 3], 102).arraySync()));
  for (const divisor of [1, 255]) {
    await writeGraph('floats', (g, input) =>
      g.op('RealDiv', [input('x', [1, 2, 2, 3], 'DT_INT32'), g.constant(tf.scalar(divisor))], {}, 'y'));
    succeed('run', 'floats', 'grey.json', '-o', 'floats/out');
    assert.deepEqual(report('run', 'copy', 'floats/out/y.png').outputs.picture.data, Array(12).fill(0.4));
  }
});

test('PENTAD_MAX_IMAGE_PIXELS limits an image', (t) => {
  succeed('run', 'copy', 'stripes.npy', '-o', 'limited');
  t.after(() => delete process.env.PENTAD_MAX_IMAGE_PIXELS);
  const refusals = [['15', /4x4 pixels, and the limit is 15/], ['many', /_PIXELS: needs a whole number/]];
  for (const [limit, pattern] of refusals) {
    process.env.PENTAD_MAX_IMAGE_PIXELS = limit;
    assertFails(['run', 'copy', 'limited/picture.png'], pattern);
  }
});

test('each file of a folder finds a stateful layer reset', async () => {
  const model = tf.sequential({layers: [tf.layers.simpleRNN({
    name: 'total', units: 1, batchInputShape: [1, 1, 1], stateful: true, activation: 'linear',
    kernelInitializer: 'ones', recurrentInitializer: 'ones',
  })]});
  await model.save(tf.io.withSaveHandler(async (artifacts) => writeModel(path.join(cwd, 'stateful'), artifacts)));
  for (const name of ['a', 'b']) write(`steps/${name}.json`, '[[[1]]]');
  assert.deepEqual(report('run', 'stateful', 'steps').map(({outputs}) => outputs.total.data), [[1], [1]]);
});

test('made-up images have their channels where the model has them', async () => {
  for (const [shape, expected] of [[[-1, 3, -1, -1], [1, 3, 256, 256]], [[-1, -1, -1, -1], [1, 256, 256, 3]]]) {
    await writeGraph('free', (g, input) => g.op('Relu', [input('x', shape)]));
    assert.deepEqual(report('inspect', 'free').flopsInputShapes, {x: expected});
  }
});

test('a folder runs file by file, with progress, and goes on past a bad one', () => {
  write('many/1.json', '[1, 0]');
  write('many/2.json', '[1, 0, 0]');
  write('many/3.npy', float32([2], [0, 1]));
  write('many/notes.txt', '');
  const {status, stdout, stderr} = pentad('run', 'sum', 'many', 'b.json', '--json', '-o', 'each');
  assert.equal(status, 1);
  assert.deepEqual(JSON.parse(stdout).map(({file, outputs}) => [file, outputs?.['../"total"'].data]),
                   [['1.json', [11, 12, 13]], ['2.json', undefined], ['3.npy', [14, 15, 16]]]);
  assert.match(stderr, /2\.json: .*needs shape \[-1,2\][^]*\[#+\] 3\/3/);
  assert.deepEqual(fs.readdirSync(path.join(cwd, 'each')), ['1.json', '3.npy']);
});

test('inspect describes a model, even one that cannot run', () => {
  const {flops, bytes, ...rest} = report('inspect', 'sum', '--shape', 'a=1000,2');
  assert.ok(flops >= 2 * 1000 * 2 * 3 && flops <= 3 * 1000 * 2 * 3, String(flops));
  assert.equal(bytes, read('sum/model.json').length + 24);
  assert.deepEqual([rest.inputs[0], rest.parameters, rest.ops],
                   [{name: 'a', dtype: 'float32', shape: [-1, 2]}, 6, {Add: 1, Const: 1, MatMul: 1}]);
  assert.match(succeed('inspect', 'odd'), /Unsupported +the op Bend\n +the op Twist/);
  assertFails(['run', 'odd', 'a.npy'], /model\.json: .*the op Bend; the op Twist/);
});

test('bench times a model and writes a trace', () => {
  const result = report('bench', 'sum', '--shape', '300,2', '--runs', '7', '--trace', 'trace.json');
  assert.equal(result.runs, 7);
  assert.ok(result.minMs <= result.medianMs && result.medianMs <= result.p99Ms && result.peakBytes > 1e6);
  const {traceEvents} = JSON.parse(read('trace.json'));
  assert.ok(traceEvents.some(({name, ph, dur}) => name === 'MatMul' && ph === 'X' && dur > 0));
  assert.match(succeed('bench', 'sum', 'a.npy', '--runs', '1'), /Load.*\nFirst call.*\nLatency.*\nMemory.*\nSlowest/);
});

test('help, version, devices and mistakes', () => {
  assert.match(succeed('--help'), /Examples:\n +pentad run/);
  assert.equal(succeed('--version'), `pentad ${require(path.join(ROOT, 'package.json')).version}\n`);
  assert.deepEqual(report('devices').map(({device}) => device), ['cpu', 'gpu']);
  assertFails([], /Usage/);
  for (const mistake of [['--threads', '0'], ['--device', 'nope']]) {
    const {status, stderr} = pentad('run', 'sum', 'a.npy', 'b.json', ...mistake);
    assert.equal(status, 2);
    assert.ok(stderr.startsWith(mistake[0]), stderr);
  }
  assertFails(['run'], /MODEL is required/);
  assertFails(['run', 'absent', 'a.npy'], /absent: cannot read/);
  assertFails(['run', 'sum', 'a.npy'], /'b'.*was not given/);
  assertFails(['run', 'sum', 'a.npy', 'b.json', 'a.npy'], /one input too many/);
  assertFails(['bench', 'sum', '--runs', '1', '--trace', 'sum'], /sum: is not a regular file/);
  assertFails(['run', 'sum', 'c=a.npy'], /named 'c'/);
  assertFails(['run', 'sum', 'a.npy', 'b.json', '-o', 'a.npy/out'], /cannot make the folder/);
});
