// Hands models to the C++ library through files, and compares what it computes with what stock TF.js does.
'use strict';
const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {test} = require('node:test');

const tf = require('@tensorflow/tfjs');

const {decodeNpy, encodeNpy} = require('./npy');

tf.enableProdMode();

const ROOT = path.join(__dirname, '..', '..', '..');
const BUILD = process.env.PENTAD_BUILD ?? path.join(ROOT, 'build');

/** A folder that is removed when the process ends. */
function scratchFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'pentad-'));
  process.on('exit', () => fs.rmSync(folder, {recursive: true, force: true}));
  return folder;
}

function writeModel(folder, {weightSpecs = [], weightData = new ArrayBuffer(0), ...json}) {
  fs.mkdirSync(folder, {recursive: true});
  const weightsManifest = [{paths: ['weights.bin'], weights: weightSpecs}];
  fs.writeFileSync(path.join(folder, 'model.json'), JSON.stringify({...json, weightsManifest}));
  fs.writeFileSync(path.join(folder, 'weights.bin'), Buffer.from(weightData));
}

function readModel(folder) {
  const {weightsManifest, ...json} = JSON.parse(fs.readFileSync(path.join(folder, 'model.json'), 'utf8'));
  const weightData = new Uint8Array(fs.readFileSync(path.join(folder, 'weights.bin'))).buffer;
  return {...json, weightSpecs: weightsManifest[0].weights, weightData};
}

/** A tensor as plain data, which is also what decodeNpy gives. */
const plain = (x) => (x instanceof tf.Tensor ? {dtype: x.dtype, shape: x.shape, values: [...x.dataSync()]} : x);

function assertSame(actual, expected, tolerance = 1e-4) {
  assert.deepEqual([actual.dtype, actual.shape], [expected.dtype, expected.shape]);
  const isClose = (a, b) => Object.is(a, b) || Math.abs(a - b) <= tolerance * (1 + Math.abs(b));
  const wrong = actual.values.findIndex((value, i) => !isClose(value, expected.values[i]));
  assert.equal(wrong, -1, `element ${wrong} is ${actual.values[wrong]}, not ${expected.values[wrong]}`);
}

function assertOutputs(folder, expected) {
  const error = path.join(folder, 'error.txt');
  if (fs.existsSync(error)) assert.fail(fs.readFileSync(error, 'utf8'));
  for (const pass of ['first', 'second']) {
    const fileOf = (index) => path.join(folder, `${pass}${index}.npy`);
    assert.ok(expected.length > 0 && !fs.existsSync(fileOf(expected.length)), 'the number of outputs differs');
    expected.forEach((output, index) => assertSame(decodeNpy(fs.readFileSync(fileOf(index))), plain(output)));
  }
}

const RUNNER = path.join(BUILD, 'tests', 'models', 'run_models');
const runFolders = (folders) => execFileSync(RUNNER, folders, {stdio: 'pipe'});

function writeCase(folder, {artifacts, inputs}) {
  if (artifacts) writeModel(folder, artifacts);
  inputs.forEach((input, index) => fs.writeFileSync(path.join(folder, `input${index}.npy`), encodeNpy(plain(input))));
}

/**
 * One test for each case, from a function that resolves to {artifacts, inputs, expected, rerun}. The C++ library
 * must give `expected`, from the model and again from the copy that it saves. So must `rerun(artifacts)`, if there is
 * one, from that copy.
 */
function testCases(title, makers) {
  test(title, async (t) => {
    const scratch = scratchFolder();
    const cases = [];
    for (const [name, make] of makers) {
      const folder = path.join(scratch, String(cases.length));
      try {
        const made = await make();
        writeCase(folder, made);
        cases.push({name, folder, saved: path.join(folder, 'saved'), ...made});
      } catch (error) {
        await t.test(name, () => assert.fail(`the case could not be made: ${error.message}`));
      }
    }
    runFolders(cases.map(({folder}) => folder));
    const saved = cases.filter((each) => fs.existsSync(each.saved));
    saved.forEach((each) => writeCase(each.saved, {inputs: each.inputs}));
    runFolders(saved.map((each) => each.saved));

    for (const {name, folder, saved, expected, rerun} of cases) {
      await t.test(name, async () => {
        assertOutputs(folder, expected);
        assertOutputs(saved, expected);
        const again = await rerun?.(readModel(saved));
        again?.forEach((output, index) => assertSame(plain(output), plain(expected[index])));
      });
    }
  });
}

let nextSeed = 1;

/** The same values on every run. */
const noise = (shape, low = -1, high = 1) => tf.randomUniform(shape, low, high, 'float32', nextSeed++);

const ints = (values, shape) => tf.tensor(values, shape, 'int32');

module.exports = {assertSame, BUILD, ints, noise, plain, ROOT, scratchFolder, testCases, tf, writeModel};
