// Makes generated bad calls. Each must return or throw, and leave other tensors as they were and nothing behind.
//
//   node node/test/hostile/run.js [--calls COUNT] [--first SEED] [--trace]
//
// A call is made from its seed alone. --trace prints each one beforehand, to find the one that crashes or hangs.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const {inspect, parseArgs} = require('node:util');

const calls = require('./calls');
const {Values} = require('./values');

/** Larger results are only planned, since computing them would take most of the time. */
const LARGEST_READ = 1 << 18;

async function makeGenerator() {
  const {tf, examples} = await calls.collectExamples();
  const image = tf.fill([9, 7, 3], 100, 'int32');
  const files = [await tf.node.encodePng(image), await tf.node.encodeJpeg(image)];
  const [kernels, ops] = [[...examples], calls.listOps(tf)];
  const generate = (seed) => {
    const values = new Values(tf, seed);
    // Every other call is a kernel's, and the kernels take turns.
    if (seed % 2 === 0) return calls.kernelCall(values, ...kernels[seed / 2 % kernels.length]);
    const op = () => calls.opCall(values, ops);
    return values.either(
        op, op, op, () => calls.imageCall(values, files), () => calls.compiledCall(values),
        () => calls.engineCall(values));
  };
  return {tf, generate};
}

function describe(tf, {name, args}) {
  // Node would read a tensor's values, and fail on a DataView of a detached buffer.
  tf.Tensor.prototype[inspect.custom] ??= function() {
    return `${this.dtype}[${this.shape}]`;
  };
  DataView.prototype[inspect.custom] ??= () => 'DataView';
  const options = {depth: 3, breakLength: Infinity, compact: true, maxStringLength: 20, showProxy: true};
  return `${name} ${inspect(args, options)}`;
}

/** Resolves to whether the call was accepted and its results could be read. */
async function attempt(tf, {run}, readsLater) {
  try {
    for (const result of [await run()].flat()) {
      if (!(result instanceof tf.Tensor) || result.size > LARGEST_READ) continue;
      await (readsLater ? result.data() : result.dataSync());
    }
    return true;
  } catch (error) {
    assert.ok(error instanceof Error, 'the call threw something other than an Error');
    return false;
  }
}

/** Making an argument can fail as a call can. */
function tryToGenerate(generate, seed) {
  try {
    return generate(seed);
  } catch {
    return undefined;
  }
}

async function main(first, count, isTraced) {
  const {tf, generate} = await makeGenerator();
  const bystander = tf.range(0, 500);
  const expected = bystander.square().dataSync();
  const tally = {accepted: 0, refused: 0, slowest: {milliseconds: 0}};
  for (let seed = first, made = 0; made < count; seed++) {
    const storages = tf.backend().numDataIds();
    tf.pentad.setEvalMode(['auto', 'lazy', 'eager'][seed % 7 % 3]);
    tf.engine().startScope();
    const call = tryToGenerate(generate, seed);
    if (call) {
      made++;
      if (isTraced) fs.writeSync(process.stderr.fd, `${seed}: ${describe(tf, call)}\n`);
      const start = process.cpuUsage();
      tally[await attempt(tf, call, seed % 3 === 0) ? 'accepted' : 'refused']++;
      const milliseconds = Math.round(process.cpuUsage(start).user / 1000);
      if (milliseconds > tally.slowest.milliseconds) tally.slowest = {milliseconds, seed, name: call.name};
    }
    const square = bystander.square().dataSync();
    tf.engine().endScope();
    assert.deepEqual(square, expected, `call ${seed} changed another tensor`);
    assert.equal(tf.backend().numDataIds(), storages, `call ${seed} leaked a tensor, or freed another's`);
  }
  process.stdout.write(`${JSON.stringify(tally)}\n`);
}

const {values: options} = parseArgs({options: {
  calls: {type: 'string', default: '1000000'}, first: {type: 'string', default: '1'}, trace: {type: 'boolean'},
}});
main(Number(options.first), Number(options.calls), options.trace);
