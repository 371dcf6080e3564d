// The tarball, installed in tfjs-node's place in a project of its own.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const {test} = require('node:test');

const {createProject, difference, pack, runJob} = require('../../bench/dependants/project.cjs');
const {readFixtures, ROOT, run, temporaryFolder} = require('./support/fixtures');

const ESM_PROGRAM = `
  import tf, {getBackend, io, loadGraphModel, node, tensor, version} from '@tensorflow/tfjs-node';
  console.log(getBackend(), tensor([2]).square().arraySync(), version['tfjs-node'],
      [tf.layers.dense, io.fileSystem, loadGraphModel, node.decodeImage].map((each) => typeof each).join());`;

const TYPED_PROGRAM = `
  import * as tf from '@tensorflow/tfjs-node';
  export const image: tf.Tensor3D = tf.node.decodeJpeg(new Uint8Array(), 3);
  export const handler: tf.io.IOHandler = tf.io.fileSystem('model');
  export const options: tf.ModelFitArgs = {callbacks: tf.node.tensorBoard('logs', {updateFreq: 'batch'})};
  // @ts-expect-error: a path is not an image
  tf.node.decodeImage('photo.jpg');`;

test('the package', async (t) => {
  const folder = temporaryFolder(t);
  const project = path.join(folder, 'project');
  const tarball = pack(folder);
  createProject(project, tarball.path, {'@vladmandic/face-api': '1.7.15'});
  const installed = path.join(project, 'node_modules/@tensorflow/tfjs-node');
  const node = (...args) => run(process.execPath, args, {cwd: project});

  await t.test('is small, carries its licences and has no install script', () => {
    const files = tarball.files.map((file) => file.path);
    assert.ok(tarball.unpackedSize < (files.some((file) => file.includes('vulkan')) ? 25e6 : 15e6));
    assert.ok(files.includes('LICENSE') && files.includes('THIRD_PARTY_NOTICES.md'));
    assert.deepEqual(Object.keys(require('../../package.json').scripts).filter((name) => /install/.test(name)), []);
  });

  await t.test('loads no library from outside itself but those that Node has loaded', async () => {
    const {stdout} = await node('-p', `
      const loaded = () => process.report.getReport().sharedObjects;
      const before = loaded();
      require('@tensorflow/tfjs-node');
      JSON.stringify(loaded().filter((library) => !before.includes(library)))`);
    const outside = JSON.parse(stdout).filter((library) => !library.startsWith(installed));
    assert.deepEqual(outside, []);
  });

  await t.test('has the pentad command', async () => {
    const {stdout} = await run(path.join(project, 'node_modules/.bin/pentad'), ['--version']);
    assert.equal(stdout, `pentad ${require('../../package.json').version}\n`);
  });

  await t.test('has named exports for ESM, and types', async () => {
    const {stdout} = await node('--input-type=module', '-e', ESM_PROGRAM);
    assert.equal(stdout, 'tensorflow [ 4 ] 4.22.0 function,function,function,function\n');
    fs.writeFileSync(path.join(project, 'typed.ts'), TYPED_PROGRAM);
    await node(path.join(ROOT, 'node_modules/typescript/bin/tsc'), '--strict', '--noEmit', '--skipLibCheck',
               '--module', 'node16', 'typed.ts');
  });

  await t.test('gives face-api the results that tfjs-node does', () => {
    // Recorded from `runJob` on tfjs-node 4.22.0, one face a line.
    const error = difference(runJob(project, 'face-api', 'require'), readFixtures('face_api.jsonl'));
    assert.ok(error < 0.02, `differs by ${error}`);
  });

  await t.test('says how to build from source where its binary does not fit', async () => {
    const addon = path.join(installed, 'prebuilds', `${process.platform}-${process.arch}`, 'pentad.node');
    fs.writeFileSync(addon, 'for another C library');
    await assert.rejects(node('-e', 'require("@tensorflow/tfjs-node")'), /builds from source/);
    fs.rmSync(addon);
    await assert.rejects(node('-e', 'require("@tensorflow/tfjs-node")'), /no binary for .*builds from source/s);
  });
});
