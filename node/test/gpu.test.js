// Choosing a GPU from Node. Mesa's software driver stands in for one.
'use strict';
const assert = require('node:assert/strict');
const {test} = require('node:test');

const {ROOT, run} = require('./support/fixtures');

const node = (program, env) => run(process.execPath, ['-p', program], {cwd: ROOT, env: {...process.env, ...env}});

test('pentad/gpu computes on the GPU, and counts what it leaves to the CPU', async () => {
  const {stdout} = await node(`
    const tf = require('pentad/gpu');
    const largest = tf.topk(tf.tensor([1, -3, 2]).square(), 2).values.neg().arraySync();
    const {kernels, cpuFallbacks} = tf.pentad.gpuUsage();
    JSON.stringify({device: tf.pentad.deviceName().split(' ')[0], largest, kernels, cpuFallbacks})`,
  {PENTAD_DEVICE: 'gpu:llvmpipe', PENTAD_EVAL: 'lazy'});
  assert.deepEqual(JSON.parse(stdout), {device: 'gpu:llvmpipe', largest: [-9, -4], kernels: 2, cpuFallbacks: 1});
});

test('asking for a GPU where there is none is an error, never a run on the CPU', async () => {
  const noDrivers = {VK_ICD_FILENAMES: '/nonexistent.json', VK_DRIVER_FILES: '/nonexistent.json'};
  await assert.rejects(node('require("pentad/gpu")', {...noDrivers, PENTAD_DEVICE: 'cpu'}), /no GPU found/);
  await assert.rejects(node('require("pentad").scalar(2).square().arraySync()', {...noDrivers, PENTAD_DEVICE: 'gpu'}),
                       /no GPU found/);
});
