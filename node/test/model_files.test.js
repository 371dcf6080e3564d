'use strict';
const assert = require('node:assert/strict');
const {once} = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const {test} = require('node:test');
const {pathToFileURL} = require('node:url');

const tf = require('../..');
const {runInProcess, temporaryFolder} = require('./support/fixtures');

/** A model whose topology and weights both tell its size, so that a mix of two shows. */
function artifactsOf(size) {
  return {
    modelTopology: {size},
    weightSpecs: [{name: 'w', shape: [size], dtype: 'float32'}],
    weightData: new Float32Array(size).fill(size).buffer,
  };
}

async function sizeIn(folder) {
  const {modelTopology: {size}, weightData} = await tf.io.fileSystem(folder).load();
  assert.deepEqual(weightData, artifactsOf(size).weightData);
  return size;
}

const denseModel = () => tf.sequential({layers: [tf.layers.dense({units: 2, inputShape: [3]})]});
const predictionOf = (model) => model.predict(tf.ones([1, 3])).arraySync();

test('a model is saved to a new folder, and loaded by any spelling of its address', async (t) => {
  const folder = path.join(temporaryFolder(t), 'déjà vu', '100%');
  const model = denseModel();
  await model.save(pathToFileURL(folder).href);
  assert.deepEqual(fs.readdirSync(folder).sort(), ['model.json', 'weights.bin']);

  const literal = path.join(folder, '..', 'a%20b');
  fs.cpSync(folder, literal, {recursive: true});
  const addresses = [`${folder}/model.json`, folder, path.relative('.', folder), literal];
  for (const source of [...addresses.map((each) => `file://${each}`), tf.io.fileSystem(folder)]) {
    assert.deepEqual(predictionOf(await tf.loadLayersModel(source)), predictionOf(model));
  }
});

test('escapes that are malformed, or would lead to another folder, are part of the name', async (t) => {
  const root = temporaryFolder(t);
  for (const name of ['..%2Fproduction', 'a%2fb', '%2E%2E', '.%2e', '%2e', 'model-95%acc', 'a%20b%', 'a%00']) {
    await denseModel().save(`file://${root}/users/${name}`);
    assert.ok(fs.existsSync(path.join(root, 'users', name, 'model.json')), name);
  }
  assert.deepEqual(fs.readdirSync(root), ['users']);
});

test('stock TF.js opens a saved model', async (t) => {
  const folder = temporaryFolder(t);
  const model = denseModel();
  await model.save(`file://${folder}`);
  const {stdout} = await runInProcess(async (root, saved) => {
    const stock = require(require.resolve('@tensorflow/tfjs', {paths: [root]}));
    const weights = new Uint8Array(require('node:fs').readFileSync(`${saved}/weights.bin`)).buffer;
    const json = require(`${saved}/model.json`);
    const artifacts = stock.io.getModelArtifactsForJSONSync(json, json.weightsManifest[0].weights, weights);
    const loaded = await stock.loadLayersModel(stock.io.fromMemory(artifacts));
    console.log(JSON.stringify(loaded.predict(stock.ones([1, 3])).arraySync()));
  }, folder);
  tf.test_util.expectArraysClose(JSON.parse(stdout), predictionOf(model));
});

test('every field survives a save, and a byte-order mark changes nothing', async (t) => {
  const folder = temporaryFolder(t);
  const extras = {modelInitializer: {node: []}, initializerSignature: {a: 1}, signature: {b: 2}, format: 'graph-model'};
  await tf.io.fileSystem(folder).save({...artifactsOf(2), ...extras});
  const file = path.join(folder, 'model.json');
  fs.writeFileSync(file, `\ufeff${fs.readFileSync(file)}\r\n`);
  const loaded = await tf.io.fileSystem(file).load();
  assert.deepEqual(loaded, {...loaded, ...artifactsOf(2), ...extras});
});

test('broken model files get errors that name the file and the cause', async (t) => {
  const folder = temporaryFolder(t);
  const loadWith = (json) => {
    fs.writeFileSync(path.join(folder, 'model.json'), typeof json === 'string' ? json : JSON.stringify(json));
    return tf.io.fileSystem(folder).load();
  };
  const manifest = (shard) => [{paths: [shard], weights: artifactsOf(2).weightSpecs}];
  await assert.rejects(tf.io.fileSystem(folder).load(), /model\.json does not exist/);
  await assert.rejects(loadWith('{"modelTop'), /model\.json is not valid JSON/);
  await assert.rejects(loadWith({}), /model\.json is not a TF\.js model/);
  await assert.rejects(loadWith(manifest('shard')), /shard does not exist/);
  await assert.rejects(loadWith(manifest('../shard')), /outside the model's folder/);
  fs.writeFileSync(path.join(folder, 'shard'), Buffer.alloc(7));
  await assert.rejects(loadWith(manifest('shard')), /shard are truncated: there are 7 bytes/);
  await assert.rejects(tf.io.fileSystem(path.join(folder, 'shard')).save(artifactsOf(1)), /exists as a file/);
});

test('hostile model files are refused before they are read', async (t) => {
  const [folder, elsewhere] = [temporaryFolder(t), temporaryFolder(t)];
  const file = path.join(folder, 'model.json');
  const loadWith = (text) => {
    fs.writeFileSync(file, text);
    return tf.io.fileSystem(folder).load();
  };
  const manifest = (paths, shape = [2]) => JSON.stringify([{paths, weights: [{name: 'w', shape, dtype: 'float32'}]}]);
  fs.writeFileSync(path.join(elsewhere, 'secret'), Buffer.alloc(8));
  fs.symlinkSync(path.join(elsewhere, 'secret'), path.join(folder, 'link'));
  await assert.rejects(loadWith(manifest(['link'])), /'link' is outside the model's folder/);
  await assert.rejects(loadWith(manifest(['link'], [-2])), /weights with shapes/);
  await assert.rejects(loadWith(manifest(new Array(1e5).fill('link'))), /100000 weight files are past the limit/);
  await assert.rejects(loadWith(manifest(['a', './a'])), /lists a weight file twice/);
  await assert.rejects(loadWith(`[${'{},'.repeat(9e6)}0]`), /model\.json is past the limit of 16000000 values/);
  fs.truncateSync(file, 2 ** 30);
  await assert.rejects(tf.io.fileSystem(folder).load(), /model\.json is past the limit of 268435456 bytes/);
});

test('a model loads through links to a download cache, in UTF-16, and with padded shards', async (t) => {
  const [folder, cache] = [temporaryFolder(t), temporaryFolder(t)];
  const groups = ['a', 'b'].map((name) => ({paths: [name], weights: [{name, shape: [1], dtype: 'int32'}]}));
  const json = Buffer.from(`\ufeff${JSON.stringify(groups)}`, 'utf16le');
  const files = {'model.json': json, 'a': '1234\n', 'b': '5678\n'};
  for (const [name, contents] of Object.entries(files)) {
    fs.writeFileSync(path.join(cache, name), contents);
    fs.symlinkSync(path.join(cache, name), path.join(folder, name));
  }
  assert.equal(Buffer.from((await tf.io.fileSystem(folder).load()).weightData).toString(), '12345678');
});

test('a save that fails at any step leaves a whole model, and the next one tidies up', async (t) => {
  const folder = temporaryFolder(t);
  const {rename} = fs.promises;
  for (const failingStep of [0, 1, 2]) {
    await tf.io.fileSystem(folder).save(artifactsOf(3));
    assert.deepEqual(fs.readdirSync(folder).sort(), ['model.json', 'weights.bin']);
    let step = 0;
    const mock = t.mock.method(fs.promises, 'rename', async (from, to) => {
      // This is also all that a kill at this point would leave.
      assert.equal(await sizeIn(folder), step === 0 ? 3 : 5);
      if (step++ === failingStep) throw new Error('disk full');
      return rename(from, to);
    });
    await assert.rejects(tf.io.fileSystem(folder).save(artifactsOf(5)), /disk full/);
    mock.mock.restore();
    assert.equal(await sizeIn(folder), failingStep === 0 ? 3 : 5);
  }
});

test('saves and loads that overlap never see a mix', async (t) => {
  const folder = temporaryFolder(t);
  await tf.io.fileSystem(folder).save(artifactsOf(1));
  let isSaving = true;
  const saves = Array.from({length: 12}, (_, i) => tf.io.fileSystem(folder).save(artifactsOf(1000 + i)));
  const finished = Promise.all(saves).finally(() => (isSaving = false));
  while (isSaving) await sizeIn(folder);
  await finished;
  assert.equal(await sizeIn(folder), 1011);
});

test('saves land in the order of their calls, by any path and past a failed one', async (t) => {
  const folder = temporaryFolder(t);
  const alias = path.join(temporaryFolder(t), 'alias');
  fs.symlinkSync(folder, alias);
  const landed = [];
  const saves = Array.from({length: 12}, (_, i) => {
    const artifacts = i === 5 ? {modelTopology: new ArrayBuffer(1)} : artifactsOf(1 + i);
    return tf.io.fileSystem(i % 2 ? folder : alias).save(artifacts).then(() => landed.push(i));
  });
  const outcomes = await Promise.allSettled(saves);
  assert.match(outcomes[5].reason.message, /binary format/);
  assert.deepEqual(landed, [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]);
  assert.equal(await sizeIn(folder), 12);
});

test('a save whose weights are slow to read does not replace a later one', async (t) => {
  const folder = temporaryFolder(t);
  for (const target of [`file://${folder}`, tf.io.fileSystem(folder)]) {
    const [older, newer] = [denseModel(), denseModel()];
    const [kernel] = older.getWeights();
    t.mock.method(kernel, 'data', () => new Promise(setImmediate).then(() => kernel.dataSync()));
    await Promise.all([older.save(target), newer.save(target)]);
    assert.deepEqual(predictionOf(await tf.loadLayersModel(target)), predictionOf(newer));
  }
});

test('a save keeps the permissions of the files that it replaces', async (t) => {
  const folder = temporaryFolder(t);
  const files = ['weights.bin', 'model.json'].map((name) => path.join(folder, name));
  const modes = [0o600, 0o666];
  await tf.io.fileSystem(folder).save(artifactsOf(1));
  files.forEach((file, i) => fs.chmodSync(file, modes[i]));
  await tf.io.fileSystem(folder).save(artifactsOf(2));
  assert.deepEqual(files.map((file) => fs.statSync(file).mode & 0o777), modes);
});

test('nodeHTTPRequest loads from a server, with the given headers', async (t) => {
  const folder = temporaryFolder(t);
  const model = denseModel();
  await model.save(`file://${folder}`);
  const tokens = [];
  const server = http.createServer((request, response) => {
    tokens.push(request.headers['x-token']);
    response.end(fs.readFileSync(path.join(folder, path.basename(request.url))));
  }).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');

  const url = `http://127.0.0.1:${server.address().port}/model.json`;
  const loaded = await tf.loadLayersModel(tf.io.nodeHTTPRequest(url, {headers: {'x-token': 'secret'}}));
  assert.deepEqual(predictionOf(loaded), predictionOf(model));
  assert.deepEqual(tokens, ['secret', 'secret']);
});

test('the SavedModel functions say how to convert the model', async () => {
  await assert.rejects(tf.node.loadSavedModel('my_model'), /tensorflowjs_converter .* my_model/);
  await assert.rejects(tf.node.getMetaGraphsFromSavedModel('my_model'), /tensorflowjs_converter/);
  assert.throws(tf.node.getNumOfSavedModels, /tensorflowjs_converter/);
});
