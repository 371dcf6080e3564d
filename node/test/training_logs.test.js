'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const {test} = require('node:test');
const Pbf = require('pbf');

const tf = require('../..');
const {runInProcess, temporaryFolder} = require('./support/fixtures');

/** Reads a message by a schema that maps field numbers to [name, Pbf's reader or a nested schema]. */
function readMessage(pbf, schema, end) {
  return pbf.readFields((field, result) => {
    const [name, type] = schema[field] ?? [];
    if (name === undefined) return;
    result[name] = typeof type === 'string' ? pbf[type]() : readMessage(pbf, type, pbf.readVarint() + pbf.pos);
  }, {}, end);
}

const VALUE = {1: ['tag', 'readString'], 2: ['scalar', 'readFloat'], 8: ['tensor', {4: ['bytes', 'readBytes']}]};
const EVENT = {2: ['step', 'readVarint'], 5: ['summary', {1: ['value', VALUE]}]};

function summariesIn(folder) {
  const [name, ...others] = fs.readdirSync(folder);
  assert.deepEqual(others, []);
  const file = fs.readFileSync(path.join(folder, name));
  const summaries = [];
  for (let at = 0; at < file.length; at += 16 + file.readUInt32LE(at)) {
    const {step, summary} = readMessage(new Pbf(file.subarray(at + 12, at + 12 + file.readUInt32LE(at))), EVENT);
    if (!summary) continue;
    const {tag, scalar, tensor} = summary.value;
    summaries.push([tag, step, scalar ?? [...new Float32Array(Uint8Array.from(tensor.bytes).buffer)]]);
  }
  return summaries;
}

test('a summary writer records scalars and histograms', (t) => {
  const folder = temporaryFolder(t);
  const writer = tf.node.summaryFileWriter(folder);
  assert.equal(tf.node.summaryFileWriter(`${folder}/.`), writer);
  writer.scalar('précision', 0.5, 2 ** 40);
  writer.scalar('loss', tf.scalar(3, 'int32'), 1);
  writer.histogram('w', tf.tensor([0, 1, 1, 4, NaN]), 2, 2);
  writer.flush();
  assert.deepEqual(summariesIn(folder), [['précision', 2 ** 40, 0.5], ['loss', 1, 3], ['w', 2, [0, 2, 3, 2, 4, 1]]]);
  assert.throws(() => writer.scalar('loss', 1, 1.5), /step is expected to be an integer/);

  // How TensorFlow frames a record of 24 bytes, which the first one is.
  const start = fs.readFileSync(path.join(folder, fs.readdirSync(folder)[0])).subarray(0, 12);
  assert.equal(start.toString('hex'), '1800000000000000a37f4b22');
});

test('the TensorBoard callback writes train and val', async (t) => {
  const folder = temporaryFolder(t);
  const model = tf.sequential({layers: [tf.layers.dense({name: 'fc', units: 1, inputShape: [2], useBias: false})]});
  model.compile({optimizer: 'sgd', loss: 'meanSquaredError'});
  const callbacks = tf.node.tensorBoard(folder, {updateFreq: 'batch', histogramFreq: 2});
  const {history} =
      await model.fit(tf.ones([4, 2]), tf.ones([4, 1]), {epochs: 2, validationSplit: 0.5, verbose: 0, callbacks});

  const train = summariesIn(path.join(folder, 'train'));
  assert.deepEqual(train.map(([tag, step]) => `${tag} ${step}`),
                   ['batch_loss 1', 'epoch_loss 1', 'fc/kernel 0', 'batch_loss 2', 'epoch_loss 2']);
  assert.deepEqual(summariesIn(path.join(folder, 'val')),
                   history.val_loss.map((loss, i) => ['epoch_loss', i + 1, loss]));
});

test('fit prints plain lines or a bar, and queued summaries are written at exit', async (t) => {
  const folder = temporaryFolder(t);
  const {stdout, stderr} = await runInProcess(async (root, logs) => {
    const pentad = require(root);
    const model = pentad.sequential({layers: [pentad.layers.dense({units: 1, inputShape: [2]})]});
    model.compile({optimizer: 'sgd', loss: 'meanSquaredError'});
    for (const isTTY of [false, true]) {
      Object.assign(process.stderr, {isTTY, columns: 80}).write(`${isTTY}:`);
      await model.fit(pentad.ones([4, 2]), pentad.ones([4, 1]), {batchSize: 2});
    }
    pentad.node.summaryFileWriter(logs).scalar('last', 1, 1);
  }, folder);
  assert.match(stdout, /^(Epoch 1 \/ 1\n\d+ms \d+us\/step - loss=[\d.e-]+\n){2}$/);
  assert.match(stderr, /^false:true:\r.*eta=[\d.]+ ={14}>-{15} loss=/);
  assert.deepEqual(summariesIn(folder), [['last', 1, 1]]);
});
