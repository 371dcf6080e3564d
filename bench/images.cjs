#!/usr/bin/env node
// Times `decodeImage` beside tfjs-node's on the given files, and checks that the pixels are the same.
//
//   bench/images.cjs TFJS_NODE_FOLDER IMAGE...
'use strict';
const {execFileSync} = require('node:child_process');
const path = require('node:path');

/** Runs in a process of its own, since both packages register the same backend. */
function measure(module, files) {
  const ROUNDS = 9;
  const tf = require(module);
  return files.map((file) => {
    const bytes = require('node:fs').readFileSync(file);
    let pixels;
    const times = Array.from({length: ROUNDS}, () => {
      const start = performance.now();
      const image = tf.node.decodeImage(bytes);
      const milliseconds = performance.now() - start;
      pixels = image.dataSync();
      image.dispose();
      return milliseconds;
    });
    const digest = require('node:crypto').createHash('sha1').update(pixels).digest('hex');
    return {milliseconds: times.sort((a, b) => a - b)[ROUNDS >> 1], digest};
  });
}

const [tfjsNode, ...files] = process.argv.slice(2);
const [ours, theirs] = [path.join(__dirname, '..'), path.resolve(tfjsNode)].map((module) => {
  const script = `JSON.stringify((${measure})(...${JSON.stringify([module, files])}))`;
  return JSON.parse(execFileSync(process.execPath, ['-p', script], {stdio: 'pipe'}));
});
console.table(Object.fromEntries(files.map((file, i) => [path.basename(file), {
  'Pentad, ms': Number(ours[i].milliseconds.toFixed(2)),
  'tfjs-node, ms': Number(theirs[i].milliseconds.toFixed(2)),
  'same pixels': ours[i].digest === theirs[i].digest,
}])));
process.exitCode = ours.every(({digest}, i) => digest === theirs[i].digest) ? 0 : 1;
