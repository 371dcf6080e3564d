// Runs one workload on one runtime, in a process of its own, and writes what it measured to descriptor 3.
'use strict';
const fs = require('node:fs');
const Module = require('node:module');
const os = require('node:os');
const v8 = require('node:v8');

const {median} = require('../figures.cjs');
const {alternating, modelInput} = require('./inputs.cjs');
const {loadWasmTfjs, peerFile, requirePeer} = require('./peers.cjs');
const {SUITES} = require('./workloads.cjs');

/** Libraries ask for tfjs-node by name, and get Pentad as they would through an npm alias. */
function loadPentad() {
  const exports = require('../..');
  const file = require.resolve(peerFile('@tensorflow/tfjs-node'));
  require.cache[file] = Object.assign(new Module(file), {exports, loaded: true});
  return exports;
}

async function prepareOnnx(file) {
  const {InferenceSession, Tensor} = requirePeer('onnxruntime-node');
  const input = JSON.parse(fs.readFileSync(`${file}.json`));
  const options = {intraOpNumThreads: os.availableParallelism(), interOpNumThreads: 1, logSeverityLevel: 3};
  const session = await InferenceSession.create(file, options);
  return alternating((index) => modelInput(input, index), async (values) => {
    const outputs = await session.run({input: new Tensor(input.dtype, values, input.shape)});
    return session.outputNames.map((name) => outputs[name].data);
  });
}

const TFJS_LOADERS = {
  'Pentad': loadPentad,
  'tfjs-node': () => requirePeer('@tensorflow/tfjs-node'),
  'wasm': loadWasmTfjs,
};

/** Warms up for half the budget. Each sample lasts a millisecond or more, so that the clock does not count. */
async function medianMilliseconds(step, budget) {
  let calls = 0;
  async function sample(repeats) {
    await new Promise(setImmediate);
    const start = performance.now();
    for (let i = 0; i < repeats; i++) {
      const result = step(calls++);
      if (result instanceof Promise) await result;
    }
    return (performance.now() - start) / repeats;
  }

  let repeats = 1;
  const warmUpEnd = performance.now() + budget / 2;
  while (performance.now() < warmUpEnd || calls < 3) repeats = Math.ceil(1 / await sample(repeats));
  const samples = [];
  const end = performance.now() + budget;
  while (performance.now() < end || samples.length < 5) samples.push(await sample(repeats));
  return median(samples);
}

async function main({runtime, suite, name, onnxFile, budget}) {
  const workload = SUITES[suite]().find((each) => each.name === name);
  const {step, check} = await (onnxFile ? prepareOnnx(onnxFile) : workload.prepare(await TFJS_LOADERS[runtime]()));
  const start = performance.now();
  await step(0);
  const firstMilliseconds = performance.now() - start;
  const milliseconds = budget > 0 ? await medianMilliseconds(step, budget) : firstMilliseconds;
  const peakMegabytes = process.resourceUsage().maxRSS / 1024;
  const outputs = (await check()).map((values) => Float32Array.from(values));
  fs.writeFileSync(3, v8.serialize({figures: {milliseconds, firstMilliseconds, peakMegabytes}, outputs}));
}

main(JSON.parse(process.argv[2])).then(() => process.exit(0), (error) => {
  fs.writeFileSync(3, v8.serialize({error: error.message}));
  process.exit(0);
});
