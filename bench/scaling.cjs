#!/usr/bin/env node
// Checks that ten times the nodes, weights or batch costs about ten times the CPU time and the memory.
//
//   bench/scaling.cjs [REGEX]
'use strict';
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const tf = require('..');
const {judge} = require('./figures.cjs');

const FACTOR = 10;
/** Larger jobs leave the caches. A quadratic step would give a hundred. */
const MOST_RATIO = 25;
/** Below this, growth in resident memory is mostly the heaps' own steps. */
const LEAST_MB = 16;

const range = (count) => Array.from({length: count}, (_, i) => i);

function repeat(count, x, step) {
  for (let i = 0; i < count; i++) x = step(x);
  return x;
}

/** A graph model of `count` nodes after its input. `inputOf` names what node i reads. */
function graphOf(count, inputOf) {
  const input = {name: 'x', op: 'Placeholder', attr: {dtype: {type: 'DT_FLOAT'}}};
  const others = range(count).map((i) => ({name: `n${i}`, op: i % 2 ? 'Tanh' : 'Softmax', input: [inputOf(i)]}));
  const modelTopology = {node: [input, ...others], versions: {producer: 1}};
  return {modelTopology, weightSpecs: [], weightData: new ArrayBuffer(0)};
}

function runGraph(artifacts) {
  return async () => {
    const model = await tf.loadGraphModel(tf.io.fromMemory(artifacts));
    for (let call = 0; call < 2; call++) [model.execute(tf.ones([300]))].flat().forEach((y) => y.dataSync());
  };
}

function denseStack(depth, units) {
  const dense = () => tf.layers.dense({units, activation: 'tanh', kernelInitializer: 'ones'});
  const input = tf.input({shape: [units]});
  const model = tf.model({inputs: input, outputs: repeat(depth, input, (x) => dense().apply(x))});
  model.compile({optimizer: 'adam', loss: 'meanSquaredError'});
  return model;
}

const fitting = (model, examples, batchSize) => {
  const x = tf.ones([examples, model.inputs[0].shape[1]]);
  return () => model.fit(x, x, {batchSize, verbose: 0});
};

/** Each has its smaller size, and a function that prepares the work of a size. */
const CASES = {
  'ops in a chain': [20_000, (count) => () => tf.tidy(() => repeat(count, tf.ones([300]), tf.tanh)).data()],
  'ops on a tape': [5000, (count) => () => tf.grad((x) => repeat(count, x, tf.tanh))(tf.ones([300])).data()],
  'slices, stacked again': [20_000, (count) => () => tf.stack(tf.ones([count, 300]).unstack().map(tf.neg)).data()],
  'reads in flight': [1000, (count) => () => {
    const x = tf.ones([100, 100]);
    return Promise.all(range(count).map(() => tf.tidy(() => x.matMul(x).sum()).data()));
  }],
  'results of a compiled function': [3000, (count) => () => {
    const compiled = tf.pentad.compile((x) => range(count).map((i) => x.add(i)));
    for (let call = 0; call < 2; call++) compiled(tf.ones([300])).forEach((y) => y.dataSync());
  }],
  'nodes of a deep graph': [3000, (count) => runGraph(graphOf(count, (i) => (i === 0 ? 'x' : `n${i - 1}`)))],
  'nodes of a wide graph': [1000, (count) => runGraph(graphOf(count, () => 'x'))],
  'layers in training': [100, (depth) => fitting(denseStack(depth, 32), 64, 16)],
  'weights, loaded and run': [4e6, async (count, folder) => {
    const layers = [tf.layers.dense({inputShape: [2000], units: count / 2000, kernelInitializer: 'ones'})];
    await tf.sequential({layers}).save(`file://${folder}`);
    return async () => (await tf.loadLayersModel(`file://${folder}`)).predict(tf.ones([8, 2000])).data();
  }],
  'one batch in predict': [10_000, (batchSize) => {
    const model = denseStack(4, 256);
    return () => model.predict(tf.fill([batchSize, 256], 1), {batchSize}).data();
  }],
  'batches in predict': [2000, (count) => {
    const model = denseStack(4, 64);
    return () => model.predict(tf.fill([32 * count, 64], 1)).data();
  }],
  'one batch in fit': [5000, (batchSize) => fitting(denseStack(4, 256), 2 * batchSize, batchSize)],
  'batches in fit': [500, (count) => fitting(denseStack(4, 32), 32 * count, 32)],
};

/** Prints the cost of one case at one size. Memory is the growth of the process's peak, with the preparation. */
async function measure(name, size) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'pentad-scaling-'));
  try {
    const {maxRSS} = process.resourceUsage();
    const work = await CASES[name][1](size, folder);
    const start = process.cpuUsage();
    await work();
    const {user, system} = process.cpuUsage(start);
    console.log(JSON.stringify({ms: (user + system) / 1000, mb: (process.resourceUsage().maxRSS - maxRSS) / 1024}));
  } finally {
    fs.rmSync(folder, {recursive: true});
  }
}

function compare(name, size) {
  // Idle threads spin, which would count as CPU time.
  const env = {...process.env, PENTAD_THREADS: '1'};
  const costAt = (each) => JSON.parse(execFileSync(process.execPath, [__filename, name, String(each)], {env}));
  const [small, large] = [costAt(size), costAt(FACTOR * size)];
  const [time, memory] = [large.ms / small.ms, large.mb / Math.max(small.mb, LEAST_MB)];
  const span = (unit, ratio) => `${small[unit].toFixed(0)} to ${large[unit].toFixed(0)} ${unit} (${ratio.toFixed(1)}x)`;
  const label = `${size} ${name}:`.padEnd(40);
  judge(time <= MOST_RATIO && memory <= MOST_RATIO, `${label} ${span('ms', time)}, ${span('mb', memory)}`);
}

const [pattern = '', size] = process.argv.slice(2);
if (size) {
  measure(pattern, Number(size));
} else {
  for (const [name, [smaller]] of Object.entries(CASES)) {
    if (new RegExp(pattern).test(name)) compare(name, smaller);
  }
}
