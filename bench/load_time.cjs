#!/usr/bin/env node
// Measures what loading Pentad adds to loading TF.js, in fresh processes.
'use strict';
const {execFileSync} = require('node:child_process');
const path = require('node:path');

const LIMIT_MS = 30;
const ROUNDS = 9;
const SCRIPT = `
  require('@tensorflow/tfjs');
  const start = performance.now();
  require('./');
  performance.now() - start`;

const measure = () => Number(execFileSync(process.execPath, ['-p', SCRIPT], {cwd: path.join(__dirname, '..')}));
const median = Array.from({length: ROUNDS}, measure).sort((a, b) => a - b)[ROUNDS >> 1];
console.log(`Pentad loads in ${median.toFixed(1)} ms on top of TF.js`);
process.exitCode = median <= LIMIT_MS ? 0 : 1;
