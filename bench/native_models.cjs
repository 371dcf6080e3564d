#!/usr/bin/env node
// Runs the published models with the pentad command, and compares results and times with a TF.js package's.
// It also checks the language detector, and times one whole run on a photo. Needs bench/race/install-peers.
//
//   bench/native_models.cjs [--module PATH] [--grep PATTERN] [--check-only]
'use strict';
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {parseArgs} = require('node:util');

const {decodeNpy, encodeNpy} = require('../tests/models/support/npy');
const {judge, median} = require('./figures.cjs');
const {modelInput} = require('./race/inputs.cjs');
const {allModelNames, fileOf, loadModel, readArtifacts} = require('./race/models.cjs');
const {peerFile} = require('./race/peers.cjs');
const {pretrained} = require('./race/workloads.cjs');

const ROOT = path.join(__dirname, '..');
const COMMAND = path.join(ROOT, 'build', 'pentad');
const TOLERANCE = 1e-3;
const SMALLEST_SCALE = 0.01;
const TIMING_MS = 200;
const START_LIMITS = {ms: 60, megabytes: 60};

const {values: args} = parseArgs({options: {
  'module': {type: 'string', default: ROOT}, 'grep': {type: 'string', default: ''}, 'check-only': {type: 'boolean'},
}});
const tf = require(path.resolve(args.module));
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'pentad-'));
process.on('exit', () => fs.rmSync(scratch, {recursive: true}));

const pentad = (...words) => execFileSync(COMMAND, words, {cwd: scratch, encoding: 'utf8', maxBuffer: 2 ** 28});
const report = (...words) => JSON.parse(pentad(...words, '--json'));

function write(name, contents) {
  fs.writeFileSync(path.join(scratch, name), contents);
  return name;
}

/** The model's JSON file, unwrapped first if it ships as JavaScript. */
function plainFileOf(name) {
  if (fileOf(name).endsWith('.json')) return fileOf(name);
  const {weightSpecs, weightData, ...json} = readArtifacts(fileOf(name));
  const weightsManifest = [{paths: [write('weights.bin', Buffer.from(weightData))], weights: weightSpecs}];
  return write('model.json', JSON.stringify({...json, weightsManifest}));
}

/** The command's arguments for the inputs that race/models.cjs gives TF.js. */
function inputArguments(inputs, main) {
  return inputs.map(({name}, index) => {
    const isMain = inputs.length === 1 || name === 'src';
    const scalar = {dtype: 'float32', shape: [], values: [name.startsWith('downsample_ratio') ? 0.5 : 0]};
    return `${name}=${write(`input${index}.npy`, encodeNpy(isMain ? main : scalar))}`;
  });
}

/** The outputs' values, in TF.js's order, which is the signature's. */
function nativeOutputs(file, inputs) {
  const json = JSON.parse(fs.readFileSync(path.resolve(scratch, file), 'utf8'));
  const signature = Object.keys((json.userDefinedMetadata?.signature ?? json.signature)?.outputs ?? {});
  const written = pentad('run', file, ...inputs, '--output', 'out').match(/(?<=^wrote ).*\.npy$/gm);
  const values = written.map((each) => decodeNpy(fs.readFileSync(path.join(scratch, each))).values);
  return signature.length > 0 ? signature.map((key) => values[signature.toSorted().indexOf(key)]) : values;
}

function differenceOf(actual, expected) {
  if (actual?.length !== expected.length) return Infinity;
  const scale = expected.reduce((most, value) => Math.max(most, Math.abs(value)), SMALLEST_SCALE);
  return actual.reduce((most, value, i) => Math.max(most, Math.abs(value - expected[i])), 0) / scale;
}

async function compare(name) {
  const {input, execute} = await loadModel(tf, name);
  const values = modelInput(input, 2);
  const x = tf.tensor(values, input.shape, input.dtype);
  const run = async () => {
    const outputs = [await execute(x)].flat();
    const results = outputs.map((y) => y.dataSync());
    tf.dispose(outputs);
    return results;
  };

  const file = plainFileOf(name);
  const declared = report('inspect', file).inputs;
  const inputs = inputArguments(declared, {...input, values});
  const actual = nativeOutputs(file, inputs);
  const {tolerance = TOLERANCE, uncomparedOutput} = pretrained(name);
  const differences = (await run())
    .map((expected, i) => (i === uncomparedOutput ? 0 : differenceOf(actual[i], expected)));
  let line = `${name.padEnd(28)} difference ${Math.max(...differences).toExponential(1)}`;

  if (!args['check-only']) {
    const times = [];
    for (const start = performance.now(); times.length < 5 || performance.now() - start < TIMING_MS;) {
      const before = performance.now();
      await run();
      times.push(performance.now() - before);
    }
    const {medianMs} = report('bench', file, ...inputs, '--runs', String(times.length));
    line += `  native ${medianMs.toFixed(2).padStart(7)} ms  TF.js ${median(times).toFixed(2).padStart(7)} ms`;
  }
  judge(Math.max(...differences) <= tolerance, line);
}

function detectLanguages() {
  const samples = {
    cpp: 'src/models/graph/schedule.cc', js: 'bench/race/race.cjs', py: 'tests/fixtures/make_keras3.py',
    sh: 'scripts/build', ts: 'node/src/backend.ts',
  };
  const texts = Object.values(samples).map((file) => fs.readFileSync(path.join(ROOT, file), 'utf8'));
  const model = peerFile('@vscode/vscode-languagedetection/model');
  const {classes, scores} = report('run', model, write('texts.json', JSON.stringify(texts))).outputs;
  Object.entries(samples).forEach(([language, file], row) => {
    const own = scores.data.slice(row * scores.shape[1], (row + 1) * scores.shape[1]);
    const named = classes.data[own.indexOf(Math.max(...own))];
    judge(named === language, `${file} is ${named}`);
  });
}

function timeWholeRun(name) {
  const words = ['run', plainFileOf(name), peerFile('@vladmandic/face-api/demo/sample1.jpg'), '--resize'];
  const times = Array.from({length: 21}, () => {
    const start = performance.now();
    pentad(...words);
    return performance.now() - start;
  });
  execFileSync('/usr/bin/time', ['-f', '%M', '-o', 'peak.txt', COMMAND, ...words], {cwd: scratch});
  const megabytes = fs.readFileSync(path.join(scratch, 'peak.txt'), 'utf8') * 1024 / 1e6;
  judge(median(times) < START_LIMITS.ms && megabytes < START_LIMITS.megabytes,
        `${name} on a photo: ${median(times).toFixed(1)} ms from start to exit, in ${megabytes.toFixed(1)} MB`);
}

async function main() {
  const isChosen = (name) => new RegExp(args.grep).test(name);
  if (isChosen('start') && !args['check-only']) ['nsfw-mobilenet_v2', 'nsfw-mobilenet_v2_mid'].forEach(timeWholeRun);
  if (isChosen('languages')) detectLanguages();
  for (const name of allModelNames().filter(isChosen)) {
    await compare(name).catch((error) => judge(false, `${name}: ${error.message}`));
  }
}

main();
