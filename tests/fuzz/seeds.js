// Writes the inputs that a fuzz target starts from, made from the tests' own cases.
//
//   node tests/fuzz/seeds.js TARGET FOLDER
'use strict';
const {createHash} = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');

const {encodeNpy} = require('../models/support/npy');

function imageSeeds() {
  const lines = fs.readFileSync(path.join(__dirname, '..', 'fixtures', 'images.jsonl'), 'utf8').trim().split('\n');
  const files = lines.map((line) => Buffer.from(JSON.parse(line).file, 'base64'));
  return files.flatMap((file) => [10, 136, 233].map((options) => Buffer.concat([Buffer.of(options), file])));
}

function jsonSeeds() {
  const texts = ['7', '[[1, 2.5], [-3e2, "NaN"]]', '[true, false]', '[["a", "\\u00e9\\ud83d\\ude00"]]', '[[], []]'];
  return texts.flatMap((text) => [
    Buffer.from(text), Buffer.from(`\ufeff${text}\r\n`), Buffer.from(`\ufeff${text}`, 'utf16le'),
    Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  ]);
}

function npySeeds() {
  const plain = encodeNpy({dtype: 'float32', shape: [2, 3], values: Array(24).fill(0)}).toString('latin1');
  const types = ['|b1', '|i1', '<u2', '>i4', '<u8', '<f2', '<f4', '>f8', '<c8', '>c16', '|S3', '<U2', '>U1'];
  // Each replacement is as long as what it replaces, since the file states its header's length.
  const files = types.map((type) => plain.replace("'<f4', ", `'${type}',`.padEnd(7)));
  return [...files, ...files.map((file) => file.replace('False', 'True '))].map((file) => Buffer.from(file, 'latin1'));
}

/** The target makes up only float inputs well, so a graph's others become weights, which it also mutates. */
async function withKnownInputs({artifacts, inputs}, tf) {
  const placeholders = artifacts.modelTopology.node?.filter(({name}) => /^x\d+$/.test(name)) ?? [];
  const constants = {};
  placeholders.forEach((node, index) => {
    const input = inputs[index];
    if (input.dtype === 'float32' && input.rank > 1) {
      node.attr.shape = {shape: {dim: input.shape.map((size) => ({size}))}};
    } else {
      node.op = 'Const';
      constants[node.name] = input;
      delete artifacts.signature.inputs[node.name];
    }
  });
  const {weightSpecs = [], weightData = new ArrayBuffer(0), ...json} = artifacts;
  const {specs, data} = await tf.io.encodeWeights(constants);
  const text = JSON.stringify({...json, weightsManifest: [{weights: [...weightSpecs, ...specs]}]});
  return Buffer.concat([Buffer.from(`${text}\0`), Buffer.from(weightData), Buffer.from(data)]);
}

/** What the tests' cases lack: quantised weights, and constants inside the graph. */
function encodingSeeds() {
  const weights = ['uint8', 'uint16', 'float16'].map(
    (dtype) => ({name: dtype, shape: [2], dtype: 'float32', quantization: {dtype, min: -1, scale: 0.5}}));
  const tensors = [{dtype: 'DT_UINT8', tensorContent: 'AQI='}, {dtype: 'DT_STRING', stringVal: ['aGk=']}];
  const node = [
    ...weights.map(({name}) => ({name, op: 'Const'})),
    ...tensors.map((tensor) => (
      {name: tensor.dtype, op: 'Const', attr: {value: {tensor: {...tensor, tensorShape: {dim: [{size: 2}]}}}}})),
  ];
  return [Buffer.from(`${JSON.stringify({modelTopology: {node}, weightsManifest: [{weights}]})}\0${'12'.repeat(5)}`)];
}

async function modelSeeds() {
  const {tf} = require('../models/support/native');
  const {graphCase} = require('../models/support/graphs');
  const {KERAS_CASES, TFJS_CASES} = require('../models/support/layer_cases');
  const graphs = require('../models/support/graph_cases').map(([, build]) => graphCase(build, () => []));
  const seeds = encodingSeeds();
  for (const make of [...graphs, ...[...TFJS_CASES, ...KERAS_CASES].map(([, make]) => make)]) {
    seeds.push(await withKnownInputs(await make(), tf));
  }
  return seeds;
}

/** Any bytes are arguments. These leave out the bytes that ask for hostile ones, so that whole chains run. */
function opArgumentSeeds() {
  const bytesOf = (index) => createHash('shake256', {outputLength: 200}).update(String(index)).digest();
    const tame = (byte, at) => (at > 3 && byte % 16 === 15 ? 0 : byte);
  return Array.from({length: 2000}, (_, index) => bytesOf(index).map(tame));
}

const SEEDS = {image: imageSeeds, json: jsonSeeds, model: modelSeeds, npy: npySeeds, op_arguments: opArgumentSeeds};

async function main([target, folder]) {
  const seeds = await SEEDS[target]();
  fs.mkdirSync(folder, {recursive: true});
  seeds.forEach((seed, index) => fs.writeFileSync(path.join(folder, `seed-${index}`), seed));
}

main(process.argv.slice(2));
