#!/usr/bin/env node
// Installs the libraries that depend on tfjs-node beside Pentad's tarball, and compares their results with
// those that they give on tfjs-node itself.
//
//   bench/dependants/check.cjs --tfjs-node FOLDER [--node BINARY]...
'use strict';
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {parseArgs} = require('node:util');

const {judge} = require('../figures.cjs');
const {createProject, difference, pack, runJob} = require('./project.cjs');

/** Detectors round boxes to whole pixels between their stages. */
const TOLERANCE = 0.02;

const LIBRARIES =
    {'@vladmandic/face-api': '1.7.15', '@vladmandic/human': '3.3.6', 'nsfwjs': '4.3.0', 'danfojs-node': '1.2.0'};
const JOBS = ['face-api', 'human', 'nsfwjs', 'danfojs'];
const PROJECTS = [
  {name: 'TF.js 4.22', libraries: LIBRARIES, jobs: JOBS},
  {name: 'TF.js 4.11', libraries: {...LIBRARIES, upscaler: '1.0.0'}, jobs: [...JOBS, 'upscaler']},
];
/** danfojs-node asks for a copy of xlsx from outside the registry. */
const OVERRIDES = {xlsx: '0.18.5'};

function withTfjsNode(folder, tfjsNode, work) {
  const alias = path.join(folder, 'node_modules/@tensorflow/tfjs-node');
  fs.renameSync(alias, `${alias}.pentad`);
  fs.symlinkSync(path.resolve(tfjsNode), alias);
  const result = work();
  fs.rmSync(alias);
  fs.renameSync(`${alias}.pentad`, alias);
  return result;
}

function checkProject(folder, {name, jobs}, tfjsNode, nodes) {
  const expected = withTfjsNode(folder, tfjsNode, () => jobs.map((job) => runJob(folder, job, 'require')));
  for (const node of nodes) {
    for (const style of ['require', 'import']) {
      jobs.forEach((job, i) => {
        const error = difference(runJob(folder, job, style, node), expected[i]);
        judge(error <= TOLERANCE, `${name}, ${node}, ${style}, ${job}: ${error.toExponential(1)}`);
      });
    }
  }
}

const {values: args} = parseArgs({options: {'tfjs-node': {type: 'string'}, 'node': {type: 'string', multiple: true}}});
if (!args['tfjs-node']) throw new Error('usage: check.cjs --tfjs-node FOLDER [--node BINARY]...');
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'pentad-dependants-'));
try {
  const tarball = pack(scratch).path;
  PROJECTS.forEach((project, i) => {
    const folder = path.join(scratch, `project${i}`);
    createProject(folder, tarball, project.libraries, OVERRIDES);
    checkProject(folder, project, args['tfjs-node'], args.node ?? [process.execPath]);
  });
} finally {
  fs.rmSync(scratch, {recursive: true, force: true});
}
