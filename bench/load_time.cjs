#!/usr/bin/env node
// Measures what loading Pentad adds to loading TF.js, in fresh processes.
'use strict';
const {execFileSync} = require('node:child_process');
const path = require('node:path');

const {judge, median} = require('./figures.cjs');

const LIMIT_MS = 30;
const ROUNDS = 9;
const SCRIPT = `
  require('@tensorflow/tfjs');
  const start = performance.now();
  require('./');
  performance.now() - start`;

const measure = () => Number(execFileSync(process.execPath, ['-p', SCRIPT], {cwd: path.join(__dirname, '..')}));
const milliseconds = median(Array.from({length: ROUNDS}, measure));
judge(milliseconds <= LIMIT_MS, `Pentad loads in ${milliseconds.toFixed(1)} ms on top of TF.js`);
