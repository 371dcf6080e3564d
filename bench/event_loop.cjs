#!/usr/bin/env node
// Measures how long the event loop is held up while a model runs back to back through `await data()`.
// Needs bench/race/install-peers.
//
//   bench/event_loop.cjs [--module PACKAGE] [--seconds N]
'use strict';
const path = require('node:path');
const {monitorEventLoopDelay} = require('node:perf_hooks');
const {parseArgs} = require('node:util');

const {judge} = require('./figures.cjs');
const {openModel} = require('./race/models.cjs');

const LIMIT_MS = 5;
const WARM_UP_RUNS = 5;

const {values: args} = parseArgs({
  options: {module: {type: 'string', default: path.join(__dirname, '..')}, seconds: {type: 'string', default: '5'}},
});
const tf = require(path.resolve(args.module));

async function main() {
  const model = await openModel(tf, 'nsfw-inception_v3');
  const pixels = Float32Array.from({length: 299 * 299 * 3}, Math.random);
  const serve = async () => {
    const scores = tf.tidy(() => model.predict(tf.tensor(pixels, [1, 299, 299, 3])));
    await scores.data();
    scores.dispose();
    // A server's next request arrives through the event loop.
    await new Promise(setImmediate);
  };
  for (let i = 0; i < WARM_UP_RUNS; i++) await serve();

  const delays = monitorEventLoopDelay({resolution: 1});
  delays.enable();
  let runs = 0;
  for (const end = performance.now() + 1000 * args.seconds; performance.now() < end; runs++) await serve();
  delays.disable();

  const [median, tail, worst] = [50, 99, 100].map((percent) => delays.percentile(percent) / 1e6);
  judge(tail < LIMIT_MS, `${runs} runs; a 1 ms timer fired after ${median.toFixed(1)} ms at the median, ` +
      `${tail.toFixed(1)} ms at the 99th percentile and ${worst.toFixed(1)} ms at worst`);
}

main();
